"""`tm recover`."""

from typing import TYPE_CHECKING

from tm.cli.app import Invocation, Ref, command
from tm.cli.render.changes import grouped
from tm.cli.terminal import next_steps, say

if TYPE_CHECKING:
    from tm.operations.recover import Recovered


@command("recover", refs=True)
def recover(call: Invocation, ref: Ref) -> None:
    """Put a save point on the local git branch tm/recover/sp-N.

    The folder, the index and the current branch stay as they are.
    """
    from tm.operations import recover as operation

    with call.project() as project:
        call.report(operation.recover(project, ref), _render)


def _render(result: "Recovered") -> None:
    say(
        f"{result.id} is {'on' if result.created else 'already on'} the local branch ",
        (result.branch, "bold"),
        ".",
    )
    grouped("Not included", result.not_included, 10)
    next_steps(f"git show {result.branch}")
