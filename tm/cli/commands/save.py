"""`tm save`."""

from typing import Annotated

import typer

from tm.cli.app import Invocation, command
from tm.cli.render.saves import saved
from tm.cli.terminal import warn


@command("save")
def save(
    call: Invocation,
    note: Annotated[
        str, typer.Option("-m", "--message", metavar="NOTE", help="Say what this version is.")
    ] = "",
) -> None:
    """Save the whole folder, uncommitted work included.

    \b
    Example: tm save -m "before the refactor"
    """
    from tm.operations import save as operation

    with call.project(lock_against_gc=False) as project:
        call.report(operation.save(project, "manual", note), saved)
        if project.approval and project.why_unapproved:
            warn(
                f"{project.why_unapproved} "
                "Saved under the last approved settings; no check runs until tm init."
            )
