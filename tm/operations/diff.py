"""`tm diff`: compare two versions."""

from tm.changes.compare import Diff, compare
from tm.model.errors import TmError
from tm.project.last_good import last_good
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version


def diff(
    project: Project, a: str | None, b: str | None, paths: list[str], *, appliable: bool = False
) -> Diff:
    refs = Refs(project, "diff")
    if a:
        old = refs.resolve(a)
    elif good := last_good(project):
        old = Version.of_point(project.store, good)
    else:
        raise TmError(
            "No save point is known to pass.", "tm find-good looks for one; tm diff A B compares any two."
        )
    return compare(project, old, refs.resolve(b or "now"), paths, appliable=appliable)
