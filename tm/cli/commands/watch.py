"""`tm watch`."""

import sys
from typing import Annotated

import typer

from tm.cli.app import Invocation, command
from tm.cli.render.runs import line
from tm.cli.render.saves import saved
from tm.cli.terminal import print_json, say, warn


@command("watch")
def watch(
    call: Invocation,
    verify: Annotated[bool, typer.Option("--verify", help="Also check each, in the background.")] = False,
) -> None:
    """Save after each burst of changes, until Ctrl-C.

    For editors and agents that have no hooks. With --json it prints one object a line.
    """
    from tm.model.results import to_json
    from tm.model.run_view import RunView
    from tm.operations import watch as operation

    with call.project(lock_against_gc=False) as project:
        root = project.root
    say(f"Watching {root}. Ctrl-C stops.", file=sys.stderr)
    for happened in operation.watch(root, call.environ, verify):
        if isinstance(happened, str):
            warn(happened)
        elif call.json:
            print_json(to_json(happened))
        elif isinstance(happened, RunView):
            line(happened)
        else:
            saved(happened, briefly=True)
        sys.stdout.flush()
