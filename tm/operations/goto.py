"""`tm goto`: make the folder match a version."""

from tm.project.project import Project
from tm.project.refs import Refs
from tm.restore.restoring import Restored, restore


def goto(project: Project, ref: str, paths: list[str], *, dry_run: bool = False) -> Restored:
    return restore(project, Refs(project, "goto").resolve(ref), paths, "goto", dry_run=dry_run)
