"""`tm verify`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli.app import Invocation, command, complete_ref
from tm.cli.checking import NONE_GIVEN, CheckFlags, JUnit, checking, publish
from tm.cli.render.runs import whole
from tm.cli.terminal import next_steps, say
from tm.model.errors import UsageError
from tm.model.run import Verdict
from tm.model.text import count

if TYPE_CHECKING:
    from tm.operations.verify import Verified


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
    against: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            autocompletion=complete_ref,
            help="For a red suite: exit 0 if no test has regressed or been lost since this version.",
        ),
    ] = None,
    junit: JUnit = None,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Run the check on a fresh copy, in the sandbox.

    Exits 0 for PASS, 1 FAIL, 2 INCOMPLETE, 3 BLOCKED, 4 ERROR; with several REFs, the highest.

    \b
    Examples: tm verify 12 git:HEAD~3
              tm verify --against git:origin/main
    """
    from tm.operations import verify as operation

    if everything and refs:
        raise UsageError("Give REFs or --all, not both.")
    part, several = _part(shard), everything or shard is not None or len(refs or ()) > 1
    with checking(call, shared, lines=several) as (project, options):
        refs = refs or (operation.every_ref(project) if several else ["now"])
        result = operation.verify(project, refs[part], options, against)
        publish(call, project, f"Verdict: **{result.verdict or 'none'}**", result.runs, junit)
    if several:
        call.report(result, _render)
    else:
        call.report(result.runs[0], lambda _: _render(result))
    return result.exit_code


def _part(shard: str | None) -> slice:
    """Turn `--shard I/N` into the slice of the REFs that it stands for."""
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", "1/1" if shard is None else shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard {shard} is not I/N with I from 1 to N.", "For example: --shard 2/4")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _render(result: "Verified") -> None:
    if not result.runs:
        say("This shard has no save points.")
        return
    worst = next(run for run in result.runs if run.verdict == result.verdict)
    if len(result.runs) > 1:
        for run in result.runs:
            if run.weakened_tests:
                whole(run)
        passed = sum(run.verdict == Verdict.PASS for run in result.runs)
        say(f"{passed} of {count(len(result.runs), 'version')} passed.")
    if len(result.runs) == 1 or worst.verdict != Verdict.PASS:
        whole(worst)
        if not result.no_worse:
            next_steps(worst.next)
    if result.no_worse:
        say("No test has regressed or been lost.")
