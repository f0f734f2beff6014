"""verify and find-good."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Call, command

if TYPE_CHECKING:
    from tm.model.run import Run
    from tm.operations.checks import Options

Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, max=64, metavar="N", help="Runs at once. Default: up to 4 under deny, else 1."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no recorded result and no finished setup.")]


@contextmanager
def checking(jobs: int | None, fresh: bool, *, lines: bool = True) -> Iterator["Options"]:
    """Options that show progress on stderr."""
    from tm.cli.render import runs as render
    from tm.operations.checks import Options

    with terminal.activity() as doing:

        def finished(run: "Run") -> None:
            doing("")
            if lines:
                render.line(run, sys.stderr)

        yield Options(jobs=jobs, fresh=fresh, started=lambda ref: doing(f"checking {ref}"), finished=finished)


@command("verify")
def verify(
    call: Call,
    refs: Annotated[list[str] | None, typer.Argument(metavar="[REF]...", help="Default: now.")] = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
) -> int:
    """Run the check on a fresh copy, in the sandbox.

    Exits 0 for PASS, 1 FAIL, 2 INCOMPLETE, 3 BLOCKED, 4 ERROR; with several REFs, the highest.

    \b
    Example: tm verify 12 git:HEAD~3
    """
    from tm.cli.render import runs as render
    from tm.operations import verify as operation

    refs = refs or ["now"]
    with call.project(checking=True) as project, checking(jobs, fresh, lines=len(refs) > 1) as options:
        result = operation.verify(project, refs, options)
    if len(refs) == 1:
        call.report(result.runs[0], lambda _: render.verified(result))
    else:
        call.report(result, render.verified)
    return result.verdict.exit_code


@command("find-good")
def find_good(
    call: Call,
    limit: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="How many git commits to try once the save points run out."),
    ] = 50,
    jobs: Jobs = None,
    fresh: Fresh = False,
) -> int:
    """Find the newest version that works.

    Goes through the save points, newest first, and then the branch's commits.
    """
    from tm.cli.render import runs as render
    from tm.operations import find_good as operation

    with call.project(checking=True) as project, checking(jobs, fresh) as options:
        result = operation.find_good(project, options, limit)
    call.report(result, render.found_good, untested=[run.id for run in result.untested])
    return result.exit_code
