"""`tm rescue`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli.app import Invocation, command
from tm.cli.checking import NONE_GIVEN, CheckFlags, checking
from tm.cli.options import Good, TestNames
from tm.cli.render.changes import patch
from tm.cli.render.restores import restored
from tm.cli.render.runs import whole
from tm.cli.terminal import name, next_steps, say, verdict
from tm.model.run import Verdict

if TYPE_CHECKING:
    from tm.operations.searching.rescuing.result import Rescued

_MOST_TURNS = 8


@command("rescue", refs=True)
def rescue(
    call: Invocation,
    apply: Annotated[
        bool, typer.Option("--apply", help="Change the folder too; tm undo reverses it.")
    ] = False,
    good: Good = None,
    revert_tests: Annotated[
        bool, typer.Option("--revert-tests", help="Reverse changes to tests, if nothing else passes.")
    ] = False,
    max_runs: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Stop after N runs, with the best result so far. Default: 150."
        ),
    ] = None,
    tests: TestNames = None,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Undo only what broke it, and keep the rest.

    Finds a smallest set of hunks whose reversal mends the regressions and breaks no other test.
    Ctrl-C gives the best result so far.
    """
    from tm.operations.searching import rescue as operation

    with checking(call, shared) as (project, options):
        result = operation.rescue(
            project, options, good=good, revert_tests=revert_tests, max_runs=max_runs, tests=tests or ()
        )
        if apply and not result.interrupted:
            result = operation.apply(project, result)
    words = [
        *(("--good", good) if good else ()),
        *(word for test in tests or () for word in ("--test", test)),
        *(("--revert-tests",) if revert_tests else ()),
        *(("--max-runs", str(max_runs)) if max_runs else ()),
        *(("--command", shared.command) if shared.command else ()),
        *(word for path in shared.overlay or () for word in ("--overlay", path)),
        *(("--overlay-from", shared.overlay_from) if shared.overlay_from else ()),
    ]
    call.report(result, lambda _: _render(result, shlex.join(["tm", "rescue", *words])))
    return result.exit_code


def _render(result: "Rescued", same_again: str) -> None:
    if not result.reverted or not result.kept or not result.run:
        _render_refusal(result)
        return
    patch(result.patch, None if len(result.reverted) < 20 else 400)
    say(name(result.reason))
    for hunk in result.reverted[:20]:
        say("  ", name(hunk.place))
    say(result.kept_in_words)
    for turn in result.turns[:_MOST_TURNS]:
        say(name(turn.cost))
    whole(result.run)
    if result.restore:
        restored(result.restore)
    else:
        next_steps(
            (f"{same_again} --apply", "make the folder so (tm undo reverses it)"), *_whole_turns(result)
        )


def _render_refusal(result: "Rescued") -> None:
    if result.cause:
        say("Reversing this would mend it:")
        patch(result.patch, 80)
    say(*((verdict(result.verdict), "  ") if result.verdict == Verdict.BLOCKED else ()), name(result.reason))
    if result.brief:
        say("A brief for your agent:")
        for line in result.brief.splitlines():
            say("  ", name(line))
    if result.next:
        next_steps(result.next, *_whole_turns(result))


def _whole_turns(result: "Rescued") -> list[tuple[str, str]]:
    cut_into = [turn for turn in result.turns if not turn.whole or not result.id]
    return [(turn.revert, "or undo that whole turn") for turn in cut_into[:2]]
