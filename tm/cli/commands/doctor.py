"""doctor."""

from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from tm.cli import terminal
from tm.cli.app import Call, command
from tm.cli.terminal import say
from tm.model.errors import NoProjectError

if TYPE_CHECKING:
    from tm.operations.doctor import Diagnosis


@command("doctor")
def doctor(call: Call) -> int:
    """Try the sandboxes, the toolchains, the store and the hooks, and say what to fix."""
    from tm.operations.doctor import Diagnosis, examine

    with ExitStack() as stack, terminal.activity() as doing:
        project = None
        with suppress(NoProjectError):
            project = stack.enter_context(call.project(tidy=False))
        doing("trying everything")
        result = Diagnosis([*examine(project)])
    call.report(result, _render, ok=result.ok)
    return 0 if result.ok else 4


def _render(result: "Diagnosis") -> None:
    colours = {"ok": "green", "note": "dim", "problem": "red"}
    for finding in result.findings:
        say((f"{finding.state:<8}", colours[finding.state]), f"{finding.name:<13}{finding.detail}")
        for line in finding.fix.splitlines():
            say(" " * 21, line)
    say(
        "Everything that is needed works."
        if result.ok
        else "Fix each problem above, then run tm doctor again."
    )
