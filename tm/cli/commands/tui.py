"""`tm tui`."""

import sys
from typing import Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, command, complete_ref
from tm.cli.options import SessionName
from tm.model.errors import UsageError


@command("tui", reports=False)
def tui(
    call: Invocation,
    session: SessionName = None,
    at: Annotated[
        str | None, typer.Option(metavar="REF", help="Start there.", autocompletion=complete_ref)
    ] = None,
) -> None:
    """Scrub through the timeline, and check or restore from it.

    Press ? there for the keys.
    """
    from tm.tui.app import open_at

    if not terminal.interactive() or not sys.stdout.isatty():
        raise UsageError("tm tui needs a terminal.", "tm timeline and tm export work without one.")
    with call.project(lock_against_gc=False) as project:
        open_at(project, session, at).run()
