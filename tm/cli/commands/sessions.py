"""sessions and stats."""

from typing import Annotated

import typer

from tm.cli.app import Invocation, command, complete_session
from tm.cli.terminal import say
from tm.model.errors import UsageError

SessionName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SESSION]",
        help="Its number, or the start of its id. Default: the latest.",
        autocompletion=complete_session,
    ),
]


def _complete(ctx: typer.Context, incomplete: str) -> list[str | tuple[str, str]]:
    if ctx.params.get("words"):
        return [*complete_session(ctx, incomplete)]
    return ["list", "show", "delete"]


@command("sessions")
def sessions(
    call: Invocation,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[list | show [SESSION] | delete SESSION]", autocompletion=_complete),
    ] = None,
) -> None:
    """List, show or delete recorded agent sessions.

    Deleting one removes its prompts and tool calls; its save points stay.
    """
    from tm.cli.render import agents as render
    from tm.operations import sessions as operation

    with call.project() as project:
        match words or ["list"]:
            case ["list"]:
                call.report(operation.list_sessions(project), render.sessions)
            case ["show", *name] if len(name) < 2:
                call.report(operation.show(project, name[0] if name else None), render.session)
            case ["delete", which]:
                call.report(
                    operation.delete(project, which), lambda gone: say(f"Deleted session {gone.number}.")
                )
            case _:
                raise UsageError(
                    "tm sessions takes list, show [SESSION] or delete SESSION.", "tm sessions --help"
                )


@command("stats")
def stats(call: Invocation, session: SessionName = None) -> None:
    """Count a session's prompts, calls, breaks, tokens and cost."""
    from tm.cli.render import agents as render
    from tm.operations import stats as operation

    with call.project() as project:
        call.report(operation.stats(project, session), render.stats)
