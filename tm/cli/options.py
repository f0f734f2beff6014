"""Arguments and options that a few commands share."""

from typing import Annotated

import typer

from tm.cli.app import Invocation, complete_ref, complete_session

Limit = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="List the newest N only.")
]
Everything = Annotated[bool, typer.Option("--all", help="List them all, as --json does.")]
Good = Annotated[
    str | None,
    typer.Option(
        metavar="REF", autocompletion=complete_ref, help="A version that works. Default: the baseline."
    ),
]
TestNames = Annotated[
    list[str] | None,
    typer.Option(
        "--test",
        metavar="ID",
        help="Go by this test, not by the regressions. Part of an id will do. Repeatable.",
    ),
]
Remote = Annotated[
    str | None, typer.Option(metavar="NAME", help="A git remote or URL. Default: the branch's, or origin.")
]
Bundle = Annotated[
    str | None, typer.Option("--file", metavar="FILE", help="A bundle file in place of a remote.")
]
SessionName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SESSION]",
        help="Its number, or the start of its id. Default: the latest.",
        autocompletion=complete_session,
    ),
]
_SCREENFUL = 40


def how_many(call: Invocation, limit: int | None, everything: bool) -> int | None:
    """Give the number of rows to list, or None for all of them."""
    return limit or (None if everything or call.json else _SCREENFUL)
