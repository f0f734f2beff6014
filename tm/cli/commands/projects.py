"""`tm projects`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command
from tm.cli.terminal import name, next_steps, say
from tm.model.errors import UsageError
from tm.model.text import count, size

if TYPE_CHECKING:
    from tm.operations.upkeep.projects import Projects, Stored


@command("projects")
def projects(
    call: Invocation,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[list | relink OLD [NEW] | forget PATH]")
    ] = None,
    yes: Yes = False,
) -> None:
    """List the stores and their sizes; relink a moved project, or forget one.

    \b
    Examples: tm projects relink ~/old/shop ~/code/shop
              tm projects forget ~/old/blog
    """
    from tm.operations.upkeep import projects as operation

    match words or ["list"]:
        case ["list"]:
            call.report(operation.projects(call.environ), _render)
        case ["relink", old, *new] if len(new) < 2:
            moved = operation.relink(call.file(old), call.file(new[0] if new else "."), call.environ)
            call.report(moved, lambda _: say(f"{moved.path} has its history back."))
        case ["forget", path]:
            confirmed = None if yes else _confirm(operation.find(call.file(path), call.environ))
            stored = operation.forget(call.file(path), call.environ, confirmed=confirmed)
            call.report(stored, lambda _: say(f"Forgot {stored.path}. Its own files are untouched."))
        case _:
            raise UsageError("tm projects takes list, relink OLD [NEW] or forget PATH.", "tm projects --help")


def _confirm(stored: "Stored") -> "Stored":
    if not terminal.ask(f"Delete every save point of {stored.path} ({size(stored.bytes)}) for good?"):
        raise UsageError("Nothing was deleted.", "To delete its save points for good, add --yes.")
    return stored


def _render(result: "Projects") -> None:
    for stored in result.projects:
        points = "unreadable" if stored.save_points is None else count(stored.save_points, "save point")
        missing = "  [removed]" if stored.worktree_of else "  [gone]"
        say(
            f"{size(stored.bytes):>11}  {points:<18} {name(stored.path)}",
            (f"  worktree of {name(stored.worktree_of)}" if stored.worktree_of else "", "dim"),
            ("" if stored.exists else missing, "yellow"),
        )
    if not result.projects:
        say("There are no projects yet.")
    gone = [stored for stored in result.projects if not stored.exists]
    steps = [
        ("tm goto latest -C PATH", "if it was deleted and you want it back"),
        ("tm projects forget PATH", "to free the space"),
    ]
    if not all(stored.worktree_of for stored in gone):
        steps.insert(0, ("tm projects relink OLD NEW", "if a project marked [gone] has moved"))
    if gone:
        next_steps(*steps)
