"""`tm gc`."""

import os
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli.app import DryRun, Invocation, command
from tm.cli.terminal import name, next_steps, say
from tm.model.text import count, listed, size

if TYPE_CHECKING:
    from tm.operations.upkeep.gc import Collected


@command("gc")
def gc(
    call: Invocation, dry_run: DryRun = False, background: Annotated[bool, typer.Option(hidden=True)] = False
) -> None:
    """Thin old save points to the disk budget, and pack.

    This also runs by itself. The budget is set in $TM_HOME/config.toml.
    """
    from tm.operations.upkeep import gc as operation
    from tm.project.locating import locate

    if background:
        if not call.has_store():
            return
        os.nice(10)
    root = locate(call.directory, call.environ)
    room = nullcontext() if dry_run else operation.room_to_work(root, call.environ)
    with room, call.project(root, lock_against_gc=False) as project:
        call.report(operation.gc(project, dry_run=dry_run, wait=600 if background else 5), _render)


def _render(result: "Collected") -> None:
    if result.deferred:
        say("Another tm is using this project's store, so no save point was deleted.")
        next_steps("Run tm gc when it has ended.")
        return
    which = f" ({listed(result.removed, 10)})" if result.removed else ""
    verb, about = ("Would remove", "about ") if result.dry_run else ("Removed", "")
    say(f"{verb} {count(len(result.removed), 'save point')}{which}, keeping {result.kept:,}.")
    say(
        f"{size(result.bytes_before)} before, {about}{size(result.bytes_after)} after; "
        f"the budget is {size(result.budget_bytes)}."
    )
    if result.removed_worktrees:
        say(f"{verb} the history of removed worktrees: {listed(list(map(name, result.removed_worktrees)))}.")
    if not result.packed:
        say("The disk is too full to pack the store, so only caches and whole files were deleted.")
        next_steps("Run tm gc again when there is room, or free another project's space: tm projects")
    elif result.bytes_after > result.budget_bytes and not result.dry_run:
        say("What is left is protected: pinned, noted, the newest, the newest PASS, and what tm undo needs.")
