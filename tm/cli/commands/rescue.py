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
    from tm.operations.searching.rescue import Rescued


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
        int | None, typer.Option(min=1, metavar="N", help="Stop after N runs, with the best result so far.")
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
        say(*((verdict(result.verdict), "  ") if result.verdict == Verdict.BLOCKED else ()), result.reason)
        if result.next:
            next_steps(result.next)
        return
    patch(result.patch, None if len(result.reverted) < 20 else 400)
    say(result.reason)
    for hunk in result.reverted[:20]:
        say(f"  {name(hunk.path)}", f":{hunk.line}" if hunk.line else f" ({hunk.kind})")
    say(result.kept_in_words)
    whole(result.run)
    if result.restore:
        restored(result.restore)
    else:
        next_steps((f"{same_again} --apply", "make the folder so (tm undo reverses it)"))
