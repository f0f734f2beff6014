"""`tm undo`."""

from tm.cli.app import DryRun, Invocation, command
from tm.cli.render.restores import restored


@command("undo")
def undo(call: Invocation, dry_run: DryRun = False) -> int:
    """Reverse the last restore. It can itself be undone."""
    from tm.operations import undo as operation

    with call.project() as project:
        result = operation.undo(project, dry_run=dry_run)
    call.report(result, restored)
    return 4 if result.failed else 0
