"""Apply a plan under the journal, and finish one whose process was killed."""

from contextlib import suppress

from tm import git
from tm.model.errors import InterruptError, TmError
from tm.model.plan import Plan, RestoreKind, Skip, WhySkipped
from tm.model.save_point import SavePoint
from tm.project.project import Project
from tm.project.saving import save_while_locked
from tm.restore.apply import Applier
from tm.restore.database_rules import DatabaseRules
from tm.restore.from_backups import ReaderWithBackups
from tm.restore.preparing import Prepared
from tm.restore.report import tally
from tm.store import audit, journal, save_points
from tm.store.listing import derive
from tm.store.reader import Reader


def carry_out(
    project: Project,
    prepared: Prepared,
    saved_first: SavePoint,
    ref: str,
    paths: list[str],
    kind: RestoreKind,
) -> None:
    """Change the folder, recording the plan first so that a kill can be recovered from."""
    store, plan, applier, closed = project.store, prepared.plan, prepared.applier, prepared.closed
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
    _finish(project, number, f"{kind} {ref}", saved_first.id, applier)


def _finish(project: Project, number: int, what: str, saved_first: str, applier: Applier) -> None:
    """End a restore in the journal, and write what it did to the audit log."""
    steps = applier.done()
    written = [step for step in steps if step.new]
    done = tally(len(written), len(steps) - len(written))
    with project.store.db.transaction():
        journal.end(project.store, number)
        audit.record(project.store, "restore", f"{what}: {done}; the folder before is {saved_first}")


def finish_interrupted(project: Project) -> str:
    """Finish a restore whose process was killed or, if it had changed nothing yet, drop it. Says which.

    The caller holds the save lock.
    """
    store = project.store
    with ReaderWithBackups(store) as reader:
        started, plan, closed, staged, knows_databases = journal.unfinished(store)
        what, spared = f"the interrupted restore of {started.target}", {}
        try:
            if any(step.from_backup for step in plan.steps):
                reader.open_backups()
            if staged and not knows_databases:
                plan = _with_databases(project, reader, started, plan)
                spared = plan.spared
            applier = Applier(project.root, reader, plan)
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
        _finish(project, started.number, f"finished {what}", f"sp-{started.saved_first}", applier)
        with suppress(OSError, TmError):  # Otherwise the next save would be put down to whoever made it.
            save_while_locked(project, "restore", label=f"finished {what}")
        return f"Finished {what}; tm undo reverses it.{_what_was_left(spared | applier.failed)}"


def _what_was_left(skipped: dict[str, Skip]) -> str:
    edited = [path for path, why in skipped.items() if why.code == WhySkipped.CHANGED]
    words = f" Left as edited since: {', '.join(edited)}." if edited else ""
    return words + "".join(f" {path}: {why}." for path, why in skipped.items() if path not in edited)


def _with_databases(project: Project, reader: Reader, started: journal.Restore, plan: Plan) -> Plan:
    """Put the rules for databases to a plan of format 1, which knew of none."""
    point = save_points.get(project.store, started.saved_first)
    if not point:
        raise TmError("its save point is gone")
    before = save_points.manifest(project.store, reader, point)
    after = derive(project.store, before, {s.path: (*s.new, s.mode) if s.new else None for s in plan.steps})
    revised = plan._replace(steps=[], spared={}, databases={})
    others = DatabaseRules(project.root, reader, before, after).add_to(revised, plan.steps, started.paths)
    revised.steps.extend(others)
    return revised
