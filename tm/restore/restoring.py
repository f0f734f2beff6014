"""Make the folder match a version, losing nothing: what `goto`, `undo`, `rescue` and `revert` share."""

import os
from dataclasses import dataclass

from tm import git
from tm.capture import databases
from tm.changes.compare import DependencyChange, dependency_changes
from tm.model.backup import Moment
from tm.model.errors import TmError, UsageError
from tm.model.logs import Logger
from tm.model.path_reason import PathReason
from tm.model.plan import OF_A_DATABASE, Plan, RestoreKind, Skip, WhySkipped
from tm.model.reasons import Why
from tm.model.run import Verdict
from tm.model.save_point import Manifest, SavePoint, within
from tm.model.text import listed
from tm.project.project import Project
from tm.project.saving import look, save_while_locked
from tm.project.versions import Version
from tm.restore import report, unignored
from tm.restore.checked_out import as_checked_out
from tm.restore.dating import date_restored
from tm.restore.from_backups import ReaderWithBackups
from tm.restore.journalled import carry_out
from tm.restore.preparing import Prepared, prepare
from tm.store import runs, save_points, state
from tm.store.listing import is_saved
from tm.store.manifests import content_id
from tm.store.reader import Reader

log = Logger(__name__)


@dataclass(frozen=True)
class Restored:
    id: str
    saved_first: str | None
    """The save point that holds the folder as it was. None in a dry run."""
    written: list[str]
    deleted: list[str]
    folders: list[str]
    """Folders that were made, removed or given other permissions."""
    not_restored: list[PathReason]
    dependencies: list[DependencyChange]
    notes: list[str]
    verdict: Verdict | None
    """The verdict on the restored folder, if a run from scratch has judged that very content."""
    dry_run: bool
    failed: bool
    """Whether something that was planned, or a path that was named, was not restored."""
    advice: str | None = None
    """How to get what was left alone."""

    @property
    def tally(self) -> str:
        return report.tally(len(self.written), len(self.deleted))


def restore(
    project: Project,
    version: Version,
    paths: list[str],
    kind: RestoreKind,
    *,
    dry_run: bool = False,
    only_from: str = "",
    moment: Moment | None = None,
) -> Restored:
    """Make the folder, or only `paths` in it, match a version. The present is saved first.

    With `only_from`, nothing is changed unless the folder still has that content. With a `moment`,
    named paths that the version did not save come from the backups of then.
    """
    store = project.store
    _make_ready(project, version, dry_run)
    target = _target(project, version)
    # Holding the lock keeps hooks from saving a folder that is half restored.
    with project.save_lock(), ReaderWithBackups(store) as reader:
        prepared = prepare(project, reader, target, paths, kind, moment, dry_run)
        present, saved_first, plan, applier, _, backed_up = prepared
        for path, why in plan.spared.items():
            log.debug("%s: %s", path, why)
        log.debug("the %s to %s has %d steps", kind, version.id, len(plan.steps))
        if only_from and content_id(present) != only_from:
            raise TmError("The folder changed meanwhile, so nothing was applied.", f"Run tm {kind} again.")
        if kind.is_of_a_proposal:
            _refuse_a_part(plan, kind)
        if kind == RestoreKind.UNDO:
            _refuse_while_open(plan)
        else:
            unknown = [
                path for path in paths if backed_up.paths.isdisjoint((path, databases.main_file(path)))
            ]
            _refuse_unknown(reader, present, target, unknown, version.id)
        after, notes = None, []
        if not (plan.steps or plan.folders or plan.surplus):
            previous = version.point and save_points.before(store, version.point)
            if previous and not paths and content_id(present) == version.content:
                notes.append(f"That is the folder as it is; the save point before it is {previous.id}.")
        else:
            if saved_first:
                _keep_backups_unsaved(reader, plan, present, target)
                after = _change_folder(project, prepared, saved_first, version, paths, kind)
                if unignored.changes_rules(plan):
                    notes += unignored.warnings(project, after)
            notes += backed_up.notes
            notes += report.database_notes(plan, applier.failed, dry_run)
            notes += [*report.git_notes(present, target), report.OUTSIDE]
        steps = applier.done()
        skipped = report.skipped(reader, present, after, target, plan, applier.failed, paths)
        skipped = report.without_backed_up(skipped, backed_up.paths, plan.spared | applier.failed)
        run = runs.standing(store, content_id(after), project.check_key) if after else None
        failed = bool(applier.failed) or _falls_short(kind, paths, prepared, target, skipped)
        return Restored(
            id=version.id,
            saved_first=saved_first.id if saved_first else None,
            written=[step.path for step in steps if step.new],
            deleted=[step.path for step in steps if not step.new],
            folders=sorted({*plan.folders, *plan.surplus}),
            not_restored=report.lines(skipped, paths),
            dependencies=dependency_changes(project.root, [step.path for step in steps]),
            notes=notes,
            verdict=run.verdict if run and run.certified else None,
            dry_run=dry_run,
            failed=failed,
            advice=report.advice(reader, version.id, target, plan.spared | applier.failed, failed=failed),
        )


def _make_ready(project: Project, version: Version, dry_run: bool) -> None:
    """Refuse while git is in the middle of something, and make the project's folder if it is gone."""
    if operation := git.operation_in_progress(project.root):
        raise TmError(
            f"A git {operation} is in progress, so nothing was changed.",
            f"Finish it or run git {operation} --abort. tm open REF works meanwhile.",
        )
    if not os.path.isdir(project.root):
        if dry_run:
            raise TmError(f"{project.root} is gone, so every file would be written.", f"tm goto {version.id}")
        os.makedirs(project.root)


def _target(project: Project, version: Version) -> Manifest:
    """Give a version as the folder would hold it."""
    if version.commit:
        return as_checked_out(project, version.commit.sha, version.manifest, look(project, stored=True))
    return version.manifest


def _change_folder(
    project: Project,
    prepared: Prepared,
    saved_first: SavePoint,
    version: Version,
    paths: list[str],
    kind: RestoreKind,
) -> Manifest:
    """Carry the plan out and save the result, which is given back."""
    carry_out(project, prepared, saved_first, version.id, paths, kind)
    written = {
        step.path: step.new.oid for step in prepared.applier.done() if step.new and not step.from_backup
    }
    with Reader(project.store) as reader:
        date_restored(reader, version.manifest.ages, project.root, written)
    label = f"{kind}: {', '.join(paths)} from" if paths else f"{kind}: back to"
    return save_while_locked(project, "restore", label=f"{label} {version.id}", adopt=version.point).manifest


def _keep_backups_unsaved(reader: Reader, plan: Plan, *versions: Manifest) -> None:
    """Keep a file that comes from a backup out of save points, even if the rule that ignored it has gone."""
    written = (step.path for step in plan.steps if step.from_backup and step.new)
    if unsaved := [path for path in written if not any(is_saved(reader, each, path) for each in versions)]:
        state.ONCE_IGNORED.put(reader.store, [*state.ONCE_IGNORED.get(reader.store), *unsaved])


def _falls_short(
    kind: RestoreKind, paths: list[str], prepared: Prepared, target: Manifest, skipped: dict[str, Skip]
) -> bool:
    """Say whether something that the user asked for was left alone."""
    plan, codes = prepared.plan, {why.code for why in skipped.values()}
    if WhySkipped.DATABASE_OPEN in codes or (kind.is_of_a_proposal and WhySkipped.DIFFERS in codes):
        return True
    if not codes.isdisjoint((WhySkipped.NO_BACKUP, WhySkipped.NO_BACKUP_NOW)):
        return True
    if kind != RestoreKind.GOTO:
        return False
    changed = {step.path for step in plan.steps}
    spared_databases = [path for path, why in plan.spared.items() if why.code in OF_A_DATABASE]
    for path in filter(None, paths):
        main = databases.main_file(path)
        if path in plan.spared or any(each == main or within(each, path) for each in spared_databases):
            return True
        if not prepared.backed_up.paths.isdisjoint((path, main)):
            if any(within(each, path) and each in prepared.backed_up.paths for each in plan.spared):
                return True
        elif path not in changed and main not in plan.databases:
            unsaved = prepared.present.why_unsaved(path) or target.why_unsaved(path)
            if unsaved and unsaved.code != Why.NO_ROWS:
                return True
    return False


def _refuse_a_part(plan: Plan, kind: RestoreKind) -> None:
    """Refuse a proposal that cannot be applied whole, since no check has run on a part of it."""
    if plan.spared:
        path, why = min(plan.spared.items())
        raise TmError(f"Nothing was applied, because {path} would be {why}.", f"Run tm {kind} again.")


def _refuse_while_open(plan: Plan) -> None:
    """Refuse an undo that must wait for a database. After a part of it, the next undo would be a redo."""
    if in_use := [path for path, why in plan.spared.items() if why.code == WhySkipped.DATABASE_OPEN]:
        raise TmError(
            f"Nothing was undone, because a process has the database {listed(in_use)} open.",
            "Stop that process, and run tm undo again.",
        )


def _refuse_unknown(reader: Reader, present: Manifest, target: Manifest, paths: list[str], ref: str) -> None:
    """Refuse a named path that neither side knows, which is likely to be a slip."""
    for path in paths:
        sides = (present, target)
        unsaved = any(within(path, other) for side in sides for other in (*side.gaps, *side.left_out))
        if not unsaved and all(not is_saved(reader, side, path) for side in sides):
            raise UsageError(f"{path} is neither in the folder nor in {ref}.", f"tm show {ref}")
