"""Save the folder and plan a restore from it, until the two agree. Nothing in the folder changes."""

from contextlib import suppress
from typing import NamedTuple

from tm.model.backup import Moment
from tm.model.errors import DamagedError, TmError
from tm.model.plan import Plan, RestoreKind
from tm.model.save_point import Manifest, SavePoint
from tm.project.project import Project
from tm.project.saving import look, save_while_locked
from tm.restore.apply import Applier
from tm.restore.disk import holds
from tm.restore.from_backups import BackedUp, FromBackups, ReaderWithBackups
from tm.restore.plan import make_plan
from tm.store import journal, save_points
from tm.store.listing import Replacement, derive
from tm.store.manifests import write_commit
from tm.store.reader import Reader
from tm.store.writer import Writer

_ATTEMPTS = 3


class Prepared(NamedTuple):
    present: Manifest
    saved_first: SavePoint | None
    plan: Plan
    applier: Applier
    closed: dict[str, int]
    """The read-only folders that must be opened, with their permissions."""
    backed_up: BackedUp


def prepare(
    project: Project,
    reader: ReaderWithBackups,
    target: Manifest,
    paths: list[str],
    kind: RestoreKind,
    moment: Moment | None,
    dry_run: bool,
) -> Prepared:
    """Save the present and plan the way to `target`, trying again if files change meanwhile."""
    last = journal.last(project.store) if kind == RestoreKind.UNDO else None
    for _ in range(_ATTEMPTS):
        try:
            present, point = _save_first(project, reader, kind, last, dry_run)
            plan = make_plan(project.root, reader, present, target, paths, last.changed if last else None)
            from_backups, backed_up = FromBackups(project, reader, present, target, plan), BackedUp(set(), [])
            if last:
                backed_up = from_backups.add_undoing()
            elif moment:
                backed_up = from_backups.add_named(paths, moment)
            # The way back must be readable before anything is destroyed.
            for step in plan.steps:
                if step.old:
                    reader.blob(step.old.oid)
        except DamagedError as error:
            problem: TmError = error
            continue
        applier = Applier(project.root, reader, plan)
        if applier.is_current():
            return Prepared(present, point, plan, applier, applier.check(), backed_up)
        project.store.distrust_cache()
        problem = TmError(
            "Files keep changing, so nothing was restored.", "Stop what is editing them, and try again."
        )
    raise problem


def _save_first(
    project: Project, reader: Reader, kind: RestoreKind, last: journal.Restore | None, dry_run: bool
) -> tuple[Manifest, SavePoint | None]:
    """Save the folder, and give its manifest and save point. `last` is the restore being undone, if any.

    A dry run makes no save point, because that would change what `latest` means for the real run.
    """
    store, label = project.store, f"before {kind}"
    point = None
    if dry_run:
        present = look(project, stored=True)
    else:
        point, _, present, _ = save_while_locked(project, kind.value, label=label)
        save_points.manifest(store, reader, point)
    # The last restore may have written files that the rules it restored now ignore. While they
    # have the bytes it wrote, they are as good as saved. What the user has ignored since is spared.
    result = save_points.after(store, last.saved_first) if last else None
    as_restored = present
    with suppress(DamagedError):  # That must not bar the way back.
        as_restored = save_points.manifest(store, reader, result) if result else present
    hidden: dict[str, Replacement | None] = {
        path: (*step.new, step.mode)
        for path, step in (last.changed.items() if last else ())
        if step.new and not step.from_backup
        if present.why_unsaved(path) and as_restored.why_unsaved(path)
        if holds(project.root, path, step.new)
    }
    if hidden:
        left_out = {path: why for path, why in present.left_out.items() if path not in hidden}
        present = derive(store, present, hidden)._replace(left_out=left_out)
        if point:
            with Writer(store) as writer:
                commit = write_commit(writer, present)
            point = save_points.add(store, commit, present, label=label)
    return present, point
