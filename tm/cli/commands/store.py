"""pin, gc, fsck and projects."""

from typing import Annotated

import typer

from tm.cli import terminal
from tm.cli.app import DryRun, Invocation, Ref, Yes, command
from tm.cli.terminal import say
from tm.model.errors import UsageError
from tm.model.text import size


@command("pin", refs=True)
def pin(
    call: Invocation,
    ref: Ref = "latest",
    remove: Annotated[bool, typer.Option("--remove", help="Unpin it.")] = False,
) -> None:
    """Keep a save point for good, whatever the disk budget."""
    from tm.operations.upkeep import pin as operation

    with call.project() as project:
        result = operation.pin(project, ref, not remove)
    call.report(result, lambda _: say(f"{result.id} is {'pinned' if result.pinned else 'no longer pinned'}."))


@command("gc")
def gc(
    call: Invocation, dry_run: DryRun = False, background: Annotated[bool, typer.Option(hidden=True)] = False
) -> None:
    """Thin old save points to the disk budget, and pack.

    This also runs by itself. The budget is set in $TM_HOME/config.toml.
    """
    import os

    from tm.cli.render import store as render
    from tm.operations.upkeep import gc as operation

    if background:
        if not call.has_store():
            return
        os.nice(10)
    with call.project(lock_against_gc=False) as project:
        call.report(operation.gc(project, dry_run=dry_run, wait=600 if background else 5), render.collected)


@command("fsck")
def fsck(
    call: Invocation,
    repair: Annotated[
        bool, typer.Option("--repair", help="Heal from the folder; rebuild a lost database.")
    ] = False,
) -> int:
    """Check every hash, and name the save points that damage affects."""
    from tm.cli.render import store as render
    from tm.operations.upkeep import fsck as operation

    with call.project() as project:
        result = operation.fsck(project, repair=repair)
    call.report(result, render.checked)
    return 0 if result.ok else 4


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
    from tm.cli.render import store as render
    from tm.operations.upkeep import projects as operation

    match words or ["list"]:
        case ["list"]:
            call.report(operation.projects(call.environ), render.projects)
        case ["relink", old, *new] if len(new) < 2:
            moved = operation.relink(call.file(old), call.file(new[0] if new else "."), call.environ)
            call.report(moved, lambda _: say(f"{moved.path} has its history back."))
        case ["forget", path]:
            stored = operation.find(call.file(path), call.environ)
            question = f"Delete every save point of {stored.path} ({size(stored.bytes)}) for good?"
            if not yes and not terminal.ask(question):
                raise UsageError("Nothing was deleted.", "To delete its save points for good, add --yes.")
            operation.forget(stored)
            call.report(stored, lambda _: say(f"Forgot {stored.path}. Its own files are untouched."))
        case _:
            raise UsageError("tm projects takes list, relink OLD [NEW] or forget PATH.", "tm projects --help")
