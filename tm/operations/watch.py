"""`tm watch`: save after each burst of changes, for editors and agents that have no hooks."""

from collections.abc import Iterator, Mapping
from threading import Event

import watchfiles

from tm.capture.version_control import is_version_control
from tm.model.errors import TmError
from tm.model.run_view import RunView
from tm.model.save_point import SavePoint
from tm.operations.opening import open_project
from tm.operations.save import SaveReport
from tm.project import check_queue
from tm.project.saving import save
from tm.sessions import losses
from tm.store import runs

_QUIET_MS = 400
_LONGEST_BURST_MS = 10_000
_TICK_MS = 500


def watch(
    root: str, environ: Mapping[str, str], verify: bool, stop: Event | None = None
) -> Iterator[SaveReport | RunView | str]:
    """Watch the folder, and yield each new save point, each verdict, and a message for each problem."""
    awaited: SavePoint | None = None
    first, complaint = True, None
    changes = watchfiles.watch(
        root,
        # The scan decides what matters. Only version control's own churn is not worth one.
        watch_filter=lambda _, path: (
            not any(
                name == ".git" or is_version_control(name) for name in path.removeprefix(root).split("/")[:-1]
            )
        ),
        debounce=_LONGEST_BURST_MS,
        step=_QUIET_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
        stop_event=stop,
    )
    for burst in changes:
        if not (first or burst or awaited):
            continue
        # Opened anew each time, so that a new approval takes effect.
        with open_project(root, environ, lock_against_gc=False) as project:
            problem = project.why_unapproved if verify else None
            try:
                saved = save(project, "watch") if first or burst else None
                if saved:
                    losses.begin_turn(project, saved)
            except (TmError, OSError) as error:
                saved, problem = None, f"Could not save: {error}"
            if saved and (first or saved.created):
                yield SaveReport.of(project, saved)
                if verify and not project.why_unapproved:
                    awaited = saved.point
                    check_queue.request_check(project, awaited.number)
            elif awaited and not check_queue.wanted(project.store):
                run = runs.standing(project.store, awaited.content, project.check_key)
                yield (
                    RunView.of(awaited.id, run)
                    if run
                    else f"{awaited.id} was not checked; tm verify says why."
                )
                awaited = None
            if problem and problem != complaint:
                yield problem
            first, complaint = False, problem
