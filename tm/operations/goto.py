"""`tm goto`: make the folder match a version."""

from tm.model.plan import RestoreKind
from tm.operations.confirming import require_same
from tm.project.project import Project
from tm.project.refs import Refs
from tm.restore.restoring import Restored, restore


def goto(
    project: Project, ref: str, paths: list[str], *, dry_run: bool = False, confirmed: Restored | None = None
) -> Restored:
    """Restore a version, or only `paths` of it. `confirmed` is a dry run that must still hold."""
    if confirmed:
        require_same(confirmed, goto(project, ref, paths, dry_run=True))
    refs = Refs(project, "goto")
    version = refs.resolve(ref)
    return restore(
        project, version, paths, RestoreKind.GOTO, dry_run=dry_run, moment=refs.moment(ref, version)
    )
