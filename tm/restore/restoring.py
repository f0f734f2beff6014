"""`tm goto` and `tm undo`: make the folder match a version, losing nothing."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tm import git
from tm.changes.compare import DependencyChange, dependency_changes
from tm.model.errors import DamagedError, InterruptError, TmError, UsageError
from tm.model.path_reason import PathReason
from tm.model.plan import Plan
from tm.model.run import Verdict
from tm.model.save_point import Manifest, SavePoint, within
from tm.model.text import count
from tm.project.project import Project
from tm.project.saving import look, save_while_locked
from tm.project.versions import Version
from tm.restore import unignored
from tm.restore.apply import Applier
from tm.restore.checked_out import as_checked_out
from tm.restore.disk import holds
from tm.restore.plan import make_plan
from tm.restore.report import not_restored
from tm.store import audit, journal, runs, save_points
from tm.store.listing import Replacement, derive, is_saved
from tm.store.manifests import content_id, write_commit
from tm.store.reader import Reader
from tm.store.writer import Writer

_ATTEMPTS = 3
OUTSIDE = "Databases, installed packages and anything else outside the folder are as they were."


@dataclass(frozen=True)
class Restored:
    id: str
    saved_first: str | None
    """None in a dry run."""
    written: list[str]
    deleted: list[str]
    folders: list[str]
    """Made, removed or given other permissions."""
    not_restored: list[PathReason]
    dependencies: list[DependencyChange]
    notes: list[str]
    verdict: Verdict | None
    """Of the folder as restored, where a run from scratch has judged that very content."""
    dry_run: bool
    failed: bool
    """Something that was planned could not be done."""

    @property
    def tally(self) -> str:
        return _tally(len(self.written), len(self.deleted))


class _Prepared(NamedTuple):
    present: Manifest
    saved_first: SavePoint | None
    plan: Plan
    applier: Applier
    closed: dict[str, int]


def restore(
    project: Project,
    version: Version,
    paths: list[str],
    action: str,
    *,
    dry_run: bool = False,
    only_from: str = "",
) -> Restored:
    """With `only_from`, refuses unless the folder still has that content."""
    store, target = project.store, version.manifest
    if operation := git.operation_in_progress(project.root):
        raise TmError(
            f"A git {operation} is in progress, so nothing was changed.",
            f"Finish it or run git {operation} --abort. tm open REF works meanwhile.",
        )
    if not os.path.isdir(project.root):
        if dry_run:
            raise TmError(f"{project.root} is gone, so every file would be written.", f"tm goto {version.id}")
        os.makedirs(project.root)
    if version.commit:
        target = as_checked_out(project, version.commit.sha, target, look(project, stored=True))
    # Holding the lock keeps hooks from saving a folder that is half restored.
    with project.save_lock(), Reader(store) as reader:
        prepared = _prepare(project, reader, target, paths, action, dry_run)
        present, saved_first, plan, applier, _ = prepared
        if only_from and content_id(present) != only_from:
            raise TmError("The folder changed meanwhile, so nothing was applied.", f"Run tm {action} again.")
        if action != "undo":
            _refuse_unknown(reader, present, target, paths, version.id)
        after, notes = None, [*_git_notes(present, target), OUTSIDE]
        if not (plan.steps or plan.folders or plan.surplus):
            previous = version.point and save_points.before(store, version.point)
            is_now = previous and not paths and content_id(present) == version.content
            notes = (
                [f"That is the folder as it is; the save point before it is {previous.id}."]
                if previous and is_now
                else []
            )
        elif saved_first:
            if unignored.changes_rules(plan):
                unignored.keep_out(project, reader, present, target)
            _carry_out(project, prepared, saved_first, version.id, paths, action)
            label = f"{action}: {', '.join(paths)} from" if paths else f"{action}: back to"
            after = save_while_locked(
                project, "restore", label=f"{label} {version.id}", adopt=version.point
            ).manifest
            notes[:0] = unignored.warnings(project, after) if unignored.changes_rules(plan) else []
        steps = [step for step in plan.steps if step.path not in applier.failed]
        run = runs.standing(store, content_id(after), project.check_key) if after else None
        return Restored(
            id=version.id,
            saved_first=saved_first.id if saved_first else None,
            written=[step.path for step in steps if step.new],
            deleted=[step.path for step in steps if not step.new],
            folders=sorted({*plan.folders, *plan.surplus}),
            not_restored=not_restored(reader, present, after, target, paths, plan.spared | applier.failed),
            dependencies=dependency_changes(project.root, [step.path for step in steps]),
            notes=notes,
            verdict=run.verdict if run and run.certified else None,
            dry_run=dry_run,
            failed=bool(applier.failed) or (action == "goto" and any(path in plan.spared for path in paths)),
        )


def _prepare(
    project: Project, reader: Reader, target: Manifest, paths: list[str], action: str, dry_run: bool
) -> _Prepared:
    for _ in range(_ATTEMPTS):
        try:
            present, point = _save_first(project, reader, action, dry_run)
            plan = make_plan(project.root, reader, present, target, paths)
            # The way back must be readable before anything is destroyed.
            for step in plan.steps:
                if step.old:
                    reader.blob(step.old.oid)
        except DamagedError as error:
            problem: TmError = error
            continue
        applier = Applier(project.root, reader, plan)
        if applier.is_current():
            return _Prepared(present, point, plan, applier, applier.check())
        project.store.distrust_cache()
        problem = TmError(
            "Files keep changing, so nothing was restored.", "Stop what is editing them, and try again."
        )
    raise problem


def _save_first(
    project: Project, reader: Reader, action: str, dry_run: bool
) -> tuple[Manifest, SavePoint | None]:
    """A preview makes no save point, which would change what `latest` means for the real thing."""
    store, label = project.store, f"before {action}"
    point = None
    if dry_run:
        present = look(project, stored=True)
    else:
        point, _, present = save_while_locked(project, action, label=label)
        save_points.manifest(store, reader, point)
    # The last restore may have written files that the rules it restored now ignore. While they
    # have the bytes it wrote, they are as good as saved. What the user has ignored since is spared.
    last = journal.last(store) if action == "undo" else None
    result = save_points.after(store, last.saved_first) if last else None
    as_restored = present
    with suppress(DamagedError):  # That must not bar the way back.
        as_restored = save_points.manifest(store, reader, result) if result else present
    hidden: dict[str, Replacement | None] = {
        path: (*step.new, step.mode)
        for path, step in (last.changed.items() if last else ())
        if step.new and present.why_unsaved(path) and as_restored.why_unsaved(path)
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


def _carry_out(
    project: Project, prepared: _Prepared, saved_first: SavePoint, ref: str, paths: list[str], action: str
) -> None:
    store, (_, _, plan, applier, closed) = project.store, prepared
    number = journal.begin(store, saved_first.number, ref, paths, plan, closed)
    with applier.staging(closed):
        try:
            applier.stage()
        except BaseException:  # A full disk, or Ctrl-C: the folder is as it was.
            journal.forget(store, number)
            raise
        journal.mark_staged(store, number)
        try:
            applier.commit()
        except KeyboardInterrupt:
            raise InterruptError(
                "Interrupted half-way.", "The next tm command finishes it; tm undo reverses it."
            ) from None
    _finish(project, number, f"{action} {ref}", saved_first.id, plan)


def _finish(project: Project, number: int, what: str, saved_first: str, plan: Plan) -> None:
    written = sum(bool(step.new) for step in plan.steps)
    done = _tally(written, len(plan.steps) - written)
    with project.store.db.transaction():
        journal.end(project.store, number)
        audit.record(project.store, "restore", f"{what}: {done}; the folder before is {saved_first}")


def _tally(written: int, deleted: int) -> str:
    return f"{count(written, 'file')} written, {deleted} deleted"


def finish_interrupted(project: Project) -> str:
    """Finish a restore whose process was killed or, if it had changed nothing yet, drop it. Says which.

    The caller holds the save lock.
    """
    store = project.store
    with Reader(store) as reader:
        started, plan, closed, staged = journal.unfinished(store)
        applier, what = Applier(project.root, reader, plan), f"the interrupted restore of {started.target}"
        try:
            with applier.staging(closed):
                if staged and (operation := git.operation_in_progress(project.root)):
                    raise TmError(f"a git {operation} is in progress")
                if staged:
                    applier.stage()
                    applier.commit()
        except (OSError, TmError) as error:
            journal.end(store, started.number)
            return f"Could not finish {what} ({error}). tm undo returns to sp-{started.saved_first}."
        if not staged:
            journal.forget(store, started.number)
            return f"Dropped {what}, which had changed nothing."
        _finish(project, started.number, f"finished {what}", f"sp-{started.saved_first}", plan)
        edited = f" Left as edited since: {', '.join(applier.failed)}." if applier.failed else ""
        return f"Finished {what}; tm undo reverses it.{edited}"


def _refuse_unknown(reader: Reader, present: Manifest, target: Manifest, paths: list[str], ref: str) -> None:
    for path in paths:
        sides = (present, target)
        unsaved = any(within(path, other) for side in sides for other in (*side.gaps, *side.left_out))
        if not unsaved and all(not is_saved(reader, side, path) for side in sides):
            raise UsageError(f"{path} is neither in the folder nor in {ref}.", f"tm show {ref}")


def _git_notes(present: Manifest, target: Manifest) -> list[str]:
    now, then = present.git, target.git
    if not now.head or not then.head or target.trigger == "git":
        return []
    if then.branch and then.branch != now.branch:
        return [f"It was saved on branch {then.branch}; you stay on {now.branch or 'a detached HEAD'}."]
    if now.head == then.head:
        return []
    return [f"git stays at {now.head[:12]} (it was at {then.head[:12]}), so git status shows the difference."]
