"""verify and find-good."""

from typing import Annotated

import typer

from tm.cli.app import Call, command
from tm.cli.checking import CheckCommand, Fresh, Jobs, OverlayFrom, OverlayPaths, checking


@command("verify")
def verify(
    call: Call,
    refs: Annotated[list[str] | None, typer.Argument(metavar="[REF]...", help="Default: now.")] = None,
    check: CheckCommand = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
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
    with checking(call, check, overlay, overlay_from, jobs, fresh, lines=len(refs) > 1) as (project, options):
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
    check: CheckCommand = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
) -> int:
    """Find the newest version that works.

    Goes through the save points, newest first, and then the branch's commits.
    """
    from tm.cli.render import runs as render
    from tm.operations import find_good as operation

    with checking(call, check, overlay, overlay_from, jobs, fresh) as (project, options):
        result = operation.find_good(project, options, limit)
    call.report(result, render.found_good, untested=[run.id for run in result.untested])
    return result.exit_code
