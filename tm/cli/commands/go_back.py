"""diff, goto, undo, open and recover."""

import os
import re
import sys
from typing import Annotated

import typer

from tm.cli.app import DryRun, Invocation, Ref, command, complete_ref
from tm.model.errors import UsageError


@command("diff", refs=True)
def diff(
    call: Invocation,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[A] [B] [-- PATH...]", autocompletion=complete_ref)
    ] = None,
    stat: Annotated[bool, typer.Option("--stat", help="The summary alone.")] = False,
) -> None:
    """Compare two versions: by default the newest PASS and now.

    Piped, it writes a patch that git apply takes.

    \b
    Example: tm diff 12 now -- src/
    """
    from tm.cli.render import changes as render
    from tm.operations import diff as operation

    words = words or []
    refs, paths = words[: len(words) - call.after_dashes], words[len(words) - call.after_dashes :]
    if len(refs) > 2 or any(re.search(r"[./]", ref) and not ref.startswith("git:") for ref in refs):
        raise UsageError(
            "tm diff takes at most two REFs, and then paths.", "Put paths after --, as in tm diff 12 -- src/"
        )
    a, b = (*refs, None, None)[:2]
    piped = not sys.stdout.isatty()
    with call.project() as project:
        result = operation.diff(project, a, b, call.paths(project, paths), appliable=piped)
    if call.json or stat:
        call.report(result, render.summary)
    elif piped:
        render.summary(result, sys.stderr)
        sys.stdout.buffer.write(os.fsencode(result.patch))
    else:
        render.summary(result)
        render.patch(result.patch)


@command("goto", refs=True)
def goto(
    call: Invocation,
    ref: Ref,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[-- PATH...]", help="Restore only these.")
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Make the folder match a save point. The present is saved first.

    \b
    Examples: tm goto good
              tm goto 12 -- src/cart.py
    """
    from tm.cli.render import changes as render
    from tm.operations import goto as operation

    with call.project() as project:
        result = operation.goto(project, ref, call.paths(project, paths), dry_run=dry_run)
    call.report(result, render.restored)
    return 4 if result.failed else 0


@command("undo")
def undo(call: Invocation, dry_run: DryRun = False) -> int:
    """Reverse the last restore. It can itself be undone."""
    from tm.cli.render import changes as render
    from tm.operations import undo as operation

    with call.project() as project:
        result = operation.undo(project, dry_run=dry_run)
    call.report(result, render.restored)
    return 4 if result.failed else 0


@command("open", refs=True)
def open_(
    call: Invocation,
    ref: Ref,
    directory: Annotated[
        str | None,
        typer.Option("--dir", metavar="DIR", help="A new or empty folder. Default: a temporary one."),
    ] = None,
) -> int:
    """Write a save point to a separate folder."""
    from tm.cli.render import changes as render
    from tm.operations import open_version as operation

    with call.project() as project:
        result = operation.open_version(project, ref, directory and call.file(directory))
    call.report(result, render.opened)
    return 4 if result.damaged else 0


@command("recover", refs=True)
def recover(call: Invocation, ref: Ref) -> None:
    """Put a save point on the local git branch tm/recover/sp-N.

    The folder, the index and the current branch stay as they are.
    """
    from tm.cli.render import changes as render
    from tm.operations import recover as operation

    with call.project() as project:
        call.report(operation.recover(project, ref), render.recovered)
