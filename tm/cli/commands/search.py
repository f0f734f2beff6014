"""bisect and rescue."""

import shlex
from typing import Annotated

import typer

from tm.cli.app import Invocation, command, complete_ref
from tm.cli.checking import NONE_GIVEN, CheckFlags, checking

Good = Annotated[
    str | None,
    typer.Option(
        metavar="REF", autocompletion=complete_ref, help="A version that works. Default: the newest PASS."
    ),
]


@command("bisect", refs=True)
def bisect(
    call: Invocation,
    good: Good = None,
    bad: Annotated[
        str | None,
        typer.Option(metavar="REF", autocompletion=complete_ref, help="A version that fails. Default: now."),
    ] = None,
    runs: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="Repeat each check, if it is flaky.")
    ] = 1,
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Name the change that broke it.

    \b
    Examples: tm bisect
              tm bisect --good git:v1.2 --bad git:HEAD
              tm bisect --command "pytest tests/test_new.py" --overlay tests/test_new.py
    """
    from tm.cli.render import search as render
    from tm.operations.searching import bisect as operation

    with checking(call, shared) as (project, options):
        result = operation.bisect(project, options, good, bad, runs)
    call.report(result, render.bisected)
    return result.exit_code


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
    shared: CheckFlags = NONE_GIVEN,
) -> int:
    """Undo only what broke it, and keep the rest.

    Finds a smallest set of hunks whose reversal makes today's files pass, and shows it.
    Ctrl-C gives the best result so far.
    """
    from tm.cli.render import search as render
    from tm.operations.searching import rescue as operation

    with checking(call, shared) as (project, options):
        result = operation.rescue(project, options, good=good, revert_tests=revert_tests, max_runs=max_runs)
        if apply and not result.interrupted:
            result = operation.apply(project, result)
    words = [
        *(("--good", good) if good else ()),
        *["--revert-tests"] * revert_tests,
        *(("--max-runs", str(max_runs)) if max_runs else ()),
        *(("--command", shared.command) if shared.command else ()),
        *(word for path in shared.overlay or () for word in ("--overlay", path)),
        *(("--overlay-from", shared.overlay_from) if shared.overlay_from else ()),
    ]
    call.report(result, lambda _: render.rescued(result, shlex.join(["tm", "rescue", *words])))
    return result.exit_code
