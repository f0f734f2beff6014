"""`tm goto` and `tm undo`: make the folder match a version, losing nothing."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from tm import git
from tm.model.errors import DamagedError, TmError, UsageError
from tm.model.save_point import Manifest, within
from tm.model.text import count
from tm.operations.compare import DependencyChange, dependency_changes, not_restored
from tm.operations.history import PathReason, fate
from tm.operations.project import Project
from tm.operations.refs import Refs, Version, manifest_of, of_point
from tm.operations.save import Saved, save_while_locked
from tm.restore import journal
from tm.restore.apply import Applier
from tm.restore.plan import Plan, make_plan
from tm.store import audit, save_points
from tm.store.reader import Reader

_IN_PROGRESS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_ATTEMPTS = 3
OUTSIDE = "Databases, installed packages and anything else outside the folder are as they were."


@dataclass(frozen=True)
class Restored:
    id: str
    saved_first: str
    written: list[str]
    deleted: list[str]
    folders: list[str]
    """Made, removed or given other permissions."""
    not_restored: list[PathReason]
    dependencies: list[DependencyChange]
    notes: list[str]
    dry_run: bool
    failed: bool
    """Something that was planned could not be done."""


class _Prepared(NamedTuple):
    saved: Saved
    plan: Plan
    applier: Applier
    closed: dict[str, int]


def goto(project: Project, ref: str, paths: list[str], *, dry_run: bool = False) -> Restored:
    return restore(project, Refs(project, "goto").resolve(ref), paths, "goto", dry_run=dry_run)


def undo(project: Project, *, dry_run: bool = False) -> Restored:
    last = journal.last(project.store)
    point = save_points.get(project.store, last.saved_first) if last else None
    if not last or not point:
        raise TmError("There is no restore to undo.", "To go back to a save point: tm goto REF")
    return restore(project, of_point(point), last.paths, "undo", dry_run=dry_run)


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
    store, target = project.store, manifest_of(project, version)
    _refuse_during_git_operation(project.root)
    if not os.path.isdir(project.root):
        if dry_run:
            raise TmError(f"{project.root} is gone, so every file would be written.", f"tm goto {version.id}")
        os.makedirs(project.root)
    # Holding the lock keeps hooks from saving a folder that is half restored.
    with store.lock("save"), Reader(store) as reader:
        saved, plan, applier, closed = _prepare(project, reader, target, paths, action)
        if only_from and saved.point.content != only_from:
            raise TmError("The folder changed meanwhile, so nothing was applied.", f"Run tm {action} again.")
        if action != "undo":
            _refuse_unknown(reader, saved.manifest, target, paths, version.id)
        after, spared = None, plan.spared
        if not dry_run and (plan.steps or plan.folders or plan.surplus):
            number = journal.begin(store, saved.point.number, version.id, paths, plan, closed)
            try:
                applier.apply(closed)
            except (OSError, DamagedError):  # While staging, so the folder is as it was.
                journal.forget(store, number)
                raise
            _finish(project, number, f"{action} {version.id}", saved.point.id, plan)
            label = (
                f"{action}: {', '.join(paths)} from {version.id}"
                if paths
                else f"{action}: back to {version.id}"
            )
            after = save_while_locked(project, "restore", label=label, adopt=version.point).manifest
            spared = spared | applier.failed
        steps = [step for step in plan.steps if step.path not in applier.failed]
        return Restored(
            id=version.id,
            saved_first=saved.point.id,
            written=[step.path for step in steps if step.new],
            deleted=[step.path for step in steps if not step.new],
            folders=sorted({*plan.folders, *plan.surplus}),
            not_restored=not_restored(reader, saved.manifest, after, target, paths, spared),
            dependencies=dependency_changes(project.root, [step.path for step in steps]),
            notes=[*_git_notes(saved.manifest, target), OUTSIDE],
            dry_run=dry_run,
            failed=bool(applier.failed),
        )


def _prepare(project: Project, reader: Reader, target: Manifest, paths: list[str], action: str) -> _Prepared:
    for _ in range(_ATTEMPTS):
        saved = save_while_locked(project, action, label=f"before {action}")
        try:
            save_points.manifest(project.store, reader, saved.point)
            plan = make_plan(project.root, reader, saved.manifest, target, paths)
            # The way back must be readable before anything is destroyed.
            for step in plan.steps:
                if step.old:
                    reader.blob(step.old.oid)
        except DamagedError as error:
            problem: TmError = error
            continue
        applier = Applier(project.root, reader, plan)
        if applier.is_current():
            return _Prepared(saved, plan, applier, applier.check())
        project.store.distrust_cache()
        problem = TmError(
            "Files keep changing, so nothing was restored.", "Stop what is editing them, and try again."
        )
    raise problem


def _finish(project: Project, number: int, what: str, saved_first: str, plan: Plan) -> None:
    written = sum(bool(step.new) for step in plan.steps)
    done = f"{count(written, 'file')} written, {len(plan.steps) - written} deleted"
    with project.store.db.transaction():
        journal.end(project.store, number)
        audit.record(project.store, "restore", f"{what}: {done}; the folder before is {saved_first}")


def finish_interrupted(project: Project) -> str | None:
    """Finish a restore whose process was killed, and say so."""
    store = project.store
    if not journal.unfinished(store):
        return None
    with store.lock("save"), Reader(store) as reader:
        if not (found := journal.unfinished(store)):
            return None
        started, plan, closed = found
        applier, what = Applier(project.root, reader, plan), f"the interrupted restore of {started.target}"
        try:
            applier.apply(closed)
        except (OSError, DamagedError) as error:
            journal.end(store, started.number)
            return f"Could not finish {what} ({error}). tm undo returns to sp-{started.saved_first}."
        _finish(project, started.number, f"finished {what}", f"sp-{started.saved_first}", plan)
        edited = f" Left as edited since: {', '.join(applier.failed)}." if applier.failed else ""
        return f"Finished {what}; tm undo reverses it.{edited}"


def _refuse_during_git_operation(root: str) -> None:
    _, git_dir = git.enclosing(root) or ("", "")
    for marker, operation in _IN_PROGRESS.items():
        if git_dir and os.path.exists(os.path.join(git_dir, marker)):
            raise TmError(
                f"A git {operation} is in progress, so nothing was changed.",
                f"Finish it or run git {operation} --abort. tm open REF works meanwhile.",
            )


def _refuse_unknown(reader: Reader, present: Manifest, target: Manifest, paths: list[str], ref: str) -> None:
    for path in paths:
        sides = (present, target)
        unsaved = any(within(path, other) for side in sides for other in (*side.gaps, *side.left_out))
        if not unsaved and all(fate(reader, side, path) != "saved" for side in sides):
            raise UsageError(f"{path} is neither in the folder nor in {ref}.", f"tm show {ref}")


def _git_notes(present: Manifest, target: Manifest) -> list[str]:
    now, then = present.git, target.git
    if not now.head or not then.head or (now.head, now.branch) == (then.head, then.branch):
        return []
    if then.branch and then.branch != now.branch:
        return [f"It was saved on branch {then.branch}; you stay on {now.branch or 'a detached HEAD'}."]
    return [f"git stays at {now.head[:12]} (it was at {then.head[:12]}), so git status shows the difference."]
