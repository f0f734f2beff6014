"""doctor."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from tm.cli import terminal
from tm.cli.app import Invocation, command
from tm.cli.terminal import say
from tm.model.errors import DatabaseError, NoProjectError

if TYPE_CHECKING:
    from tm.operations.upkeep.doctor import Diagnosis, Finding
    from tm.project.project import Project


@command("doctor")
def doctor(call: Invocation) -> int:
    """Try the sandboxes, the toolchains, the store and the hooks, and say what to fix."""
    from tm.operations.upkeep.doctor import Diagnosis, examine

    with ExitStack() as stack, terminal.activity() as doing:
        project = None
        with suppress(NoProjectError):
            project = stack.enter_context(call.project())
        doing("trying everything")
        result = Diagnosis([*examine(project, call.environ), *_hooks(call, project)])
    call.report(result, _render, ok=result.ok)
    return 0 if result.ok else 4


def _hooks(call: Invocation, project: "Project | None") -> Iterator["Finding"]:
    from tm.cli.render.agents import firing
    from tm.operations import hooks as install
    from tm.operations.upkeep.doctor import Finding, State

    try:
        found = install.status(project, call.environ)
    except DatabaseError:  # Reported above.
        found = install.status(None, call.environ)
    for hooks in found.agents:
        if hooks.installed:
            yield Finding(
                hooks.agent, State.OK if hooks.seen_firing else State.NOTE, firing(hooks), hooks.needs or ""
            )
    if not any(hooks.installed for hooks in found.agents):
        yield Finding("hooks", State.NOTE, "none installed", "tm hook install")
    yield from (Finding("hooks", State.PROBLEM, problem) for problem in found.problems)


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
