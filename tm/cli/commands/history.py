"""save, timeline, show and log."""

from typing import Annotated

import typer

from tm.cli.app import Invocation, command, complete_ref
from tm.cli.terminal import warn

Limit = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="List the newest N only.")
]
Everything = Annotated[bool, typer.Option("--all", help="List them all, as --json does.")]
_SCREENFUL = 40


def _how_many(call: Invocation, limit: int | None, everything: bool) -> int | None:
    return limit or (None if everything or call.json else _SCREENFUL)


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
    from tm.cli.render import history as render
    from tm.operations.save import SaveReport
    from tm.project import saving as operation

    with call.project(lock_against_gc=False) as project:
        call.report(SaveReport.of(project, operation.save(project, "manual", note=note)), render.saved)
        if project.approval and project.why_unapproved:
            warn(
                f"{project.why_unapproved} "
                "Saved under the last approved settings; no check runs until tm init."
            )


@command("timeline")
def timeline(call: Invocation, limit: Limit = None, everything: Everything = False) -> None:
    """List the save points with their verdicts, newest first."""
    from tm.cli.render import history as render
    from tm.operations import timeline as operation

    with call.project() as project:
        call.report(operation.timeline(project, _how_many(call, limit, everything)), render.timeline)


@command("show", refs=True)
def show(
    call: Invocation,
    ref: Annotated[str, typer.Argument(metavar="[REF]", autocompletion=complete_ref)] = "latest",
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Say what became of these.")
    ] = None,
) -> None:
    """Show what a save point holds, what it left out, and its verdict.

    \b
    Example: tm show 12 data/local.db
    """
    from tm.cli.render import history as render
    from tm.operations import show as operation

    with call.project() as project:
        call.report(operation.show(project, ref, call.paths(project, paths)), render.shown)


@command("log")
def log(call: Invocation, limit: Limit = None, everything: Everything = False) -> None:
    """List every approval, run and restore, newest first."""
    from tm.cli.render import history as render
    from tm.operations import log as operation

    with call.project() as project:
        call.report(operation.log(project, _how_many(call, limit, everything)), render.audit_log)
