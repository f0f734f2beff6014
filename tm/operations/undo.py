"""`tm undo`: reverse the last restore."""

from tm.model.errors import TmError
from tm.model.plan import RestoreKind
from tm.operations.confirming import require_same
from tm.project.project import Project
from tm.project.versions import Version
from tm.restore.restoring import Restored, restore
from tm.store import journal, save_points


def undo(project: Project, *, dry_run: bool = False, confirmed: Restored | None = None) -> Restored:
    """Put back what the last restore changed. `confirmed` is a dry run that must still hold."""
    if confirmed:
        require_same(confirmed, undo(project, dry_run=True))
    last = journal.last(project.store)
    point = save_points.get(project.store, last.saved_first) if last else None
    if not last or not point:
        raise TmError("There is no restore to undo.", "To go back to a save point: tm goto REF")
    return restore(
        project, Version.of_point(project.store, point), last.paths, RestoreKind.UNDO, dry_run=dry_run
    )
