"""`tm find-good`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tm import wording
from tm.cli.app import Invocation, command, complete_ref
from tm.cli.checking import NONE_GIVEN, CheckFlags, JUnit, checking, publish
from tm.cli.options import TestNames
from tm.cli.render.runs import short, weakened, whole
from tm.cli.terminal import name, next_steps, say
from tm.model.run import Verdict
from tm.model.text import count, listed, one_line, when

if TYPE_CHECKING:
    from tm.operations.searching.find_good import FoundGood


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
    tests: TestNames = None,
    junit: JUnit = None,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Find the newest version that works.

    Goes through the save points, newest first, and then the branch's commits.
    """
    from tm.operations.searching import find_good as operation

    with checking(call, shared) as (project, options):
        result = operation.find_good(project, options, limit, start, tests or ())
        headline = (
            f"{result.found} is the newest version that works." if result.found else "No version passes."
        )
        publish(call, project, headline, result.tried, junit)
    call.report(result, _render, untested=[run.id for run in result.untested])
    return result.exit_code


def _render(result: "FoundGood") -> None:
    last = result.tried[-1]
    if last.verdict == Verdict.BLOCKED:
        whole(last)
        next_steps(last.next)
        return
    if result.untested:
        say(
            "Could not be tested: ", listed([f"{run.id} ({run.verdict})" for run in result.untested], 12), "."
        )
    if not result.found and result.closest:
        closest = next(run for run in result.tried if run.id == result.closest)
        why = f": {name(listed(result.tests, 2))} still passed there" if result.tests else ""
        say(f"No version that was tried passes. The closest is {result.closest}{why}.")
        whole(closest)
        next_steps(
            ("tm rescue", "undo only what broke since") if result.tests else ("tm tests", "list the failures")
        )
        return
    if not result.found:
        say(f"No version passes; {count(len(result.tried), 'version')} tried.")
        whole(result.tried[0])
        next_steps(f"Likely cause: {result.likely_cause}")
        return
    say(*wording.newest_working(result), f"{_described(result.time, result.description)}.")
    weakened(last)
    if result.closest:
        say(f"{name(listed(result.tests, 2))} still passed at {result.closest}, which is red.")
    if len(result.tried) == 1:
        say("It is the first that was tried, so there is nothing to undo.")
    elif last.custom:
        next_steps((f"tm diff {short(result.found)}", "see what changed since"))
    else:
        next_steps(
            ("tm rescue", "undo only what broke, keep the rest"),
            (f"tm goto {short(result.found)}", "put this folder back (tm undo reverses it)"),
        )


def _described(time: float | None, description: str) -> str:
    words = f', "{one_line(description, 60)}"' if description else ""
    return f" ({when(time)}{words})" if time else ""
