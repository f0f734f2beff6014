"""`tm goto`."""

from typing import Annotated

import typer

from tm.cli.app import DryRun, Invocation, Ref, command
from tm.cli.render.restores import restored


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
    from tm.operations import goto as operation

    with call.project() as project:
        result = operation.goto(project, ref, call.paths(project, paths), dry_run=dry_run)
    call.report(result, restored)
    return 4 if result.failed else 0
