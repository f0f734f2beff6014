"""verify and find-good."""

import re
from typing import Annotated

import typer

from tm.cli.app import Invocation, command, complete_ref
from tm.cli.checking import NONE_GIVEN, CheckFlags, JUnit, checking, publish
from tm.model.errors import UsageError


@command("verify", refs=True)
def verify(
    call: Invocation,
    refs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[REF]...", autocompletion=complete_ref, help="Default: now."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Check every save point.")] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Check part I of N, of the REFs or else of all.")
    ] = None,
    junit: JUnit = None,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Run the check on a fresh copy, in the sandbox.

    Exits 0 for PASS, 1 FAIL, 2 INCOMPLETE, 3 BLOCKED, 4 ERROR; with several REFs, the highest.

    \b
    Example: tm verify 12 git:HEAD~3
    """
    from tm.cli.render import runs as render
    from tm.operations import verify as operation

    if everything and refs:
        raise UsageError("Give REFs or --all, not both.")
    part, several = _part(shard), everything or shard is not None or len(refs or ()) > 1
    with checking(call, shared, lines=several) as (project, options):
        refs = refs or (operation.every_ref(project) if several else ["now"])
        result = operation.verify(project, refs[part], options)
        publish(call, project, f"Verdict: **{result.verdict or 'none'}**", result.runs, junit)
    if several:
        call.report(result, render.verified)
    else:
        call.report(result.runs[0], lambda _: render.verified(result))
    return result.verdict.exit_code if result.verdict else 0


def _part(shard: str | None) -> slice:
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", "1/1" if shard is None else shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard {shard} is not I/N with I from 1 to N.", "For example: --shard 2/4")
    return slice(int(match[1]) - 1, None, int(match[2]))


@command("find-good", refs=True)
def find_good(
    call: Invocation,
    limit: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="How many git commits to try once the save points run out."),
    ] = 50,
    start: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="REF",
            help="Start there, not at the folder as it is.",
            autocompletion=complete_ref,
        ),
    ] = "now",
    junit: JUnit = None,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Find the newest version that works.

    Goes through the save points, newest first, and then the branch's commits.
    """
    from tm.cli.render import runs as render
    from tm.operations.searching import find_good as operation

    with checking(call, shared) as (project, options):
        result = operation.find_good(project, options, limit, start)
        headline = (
            f"{result.found} is the newest version that works." if result.found else "No version passes."
        )
        publish(call, project, headline, result.tried, junit)
    call.report(result, render.found_good, untested=[run.id for run in result.untested])
    return result.exit_code
