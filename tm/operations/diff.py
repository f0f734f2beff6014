"""`tm diff`: compare two versions."""

from tm.changes.compare import Diff, compare
from tm.model.errors import TmError, UsageError
from tm.model.event import PROMPT, TOOL
from tm.project.last_good import last_good
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.sessions.contributions import contributions_of, net_change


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


def of_turn(project: Project, ref: str, paths: list[str], *, appliable: bool = False) -> Diff:
    """Show what a prompt's turn, or one tool call, changed. Others' changes in between are left out."""
    refs = Refs(project, "diff")
    event = refs.event(ref)
    if not event or event.kind not in (PROMPT, TOOL):
        raise UsageError(f"{ref} is neither a prompt nor a tool call.", "tm timeline lists the prompts.")
    change = net_change(project, contributions_of(project, event))
    before, after = change or (refs.resolve(ref), refs.resolve(ref))
    return compare(project, before, after, paths, appliable=appliable)
