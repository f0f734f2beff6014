"""hook, watch and mcp."""

import os
import sys
from contextlib import ExitStack, suppress
from enum import StrEnum
from typing import Annotated

import typer

from tm.cli.app import Invocation, app, command
from tm.cli.terminal import print_json, say, warn
from tm.model.errors import NoProjectError, TmError, UsageError

hook = typer.Typer(
    help="Record an agent's work, and tell it when it breaks the project.", rich_markup_mode=None
)
app.add_typer(hook, name="hook")


class Scope(StrEnum):
    USER = "user"
    PROJECT = "project"


Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="NAME",
        autocompletion=lambda: ["claude-code", "codex", "gemini", "cursor"],
        help="claude-code, codex, gemini or cursor. Repeatable.",
    ),
]
Scopes = Annotated[Scope | None, typer.Option(help="Default: both.")]


def _names(agents: list[str] | None) -> list[str]:
    from tm.agents import NAMES

    for name in set(agents or ()) - set(NAMES):
        raise UsageError(f"There is no agent named {name!r}.", f"Choose from {', '.join(NAMES)}.")
    return list(dict.fromkeys(agents or ()))


@command("install", group=hook)
def install(
    call: Invocation,
    agents: Agents = None,
    scope: Annotated[Scope, typer.Option(help="For all your projects, or this one.")] = Scope.USER,
) -> None:
    """Add tm's hooks to the settings of the agents on this computer."""
    from tm.cli.render import agents as render
    from tm.operations import hooks as operation
    from tm.project.locating import locate

    root = locate(call.directory, call.environ) if scope == Scope.PROJECT else None
    call.report(operation.install(_names(agents), scope.value, root, call.environ), render.installed)


@command("uninstall", group=hook)
def uninstall(call: Invocation, agents: Agents = None, scope: Scopes = None) -> None:
    """Remove tm's hooks, and nothing else."""
    from tm.cli.render import agents as render
    from tm.operations import hooks as operation
    from tm.project.locating import find_root, locate

    root = (
        locate(call.directory, call.environ)
        if scope == Scope.PROJECT
        else find_root(call.directory, call.environ)
    )
    scopes = [scope] if scope else [Scope.USER, *[Scope.PROJECT] * bool(root)]
    call.report(
        operation.uninstall(_names(agents), [each.value for each in scopes], root, call.environ),
        render.uninstalled,
    )


@command("status", group=hook)
def status(call: Invocation, agents: Agents = None, scope: Scopes = None) -> None:
    """Say which hooks are installed, and which have been seen firing."""
    from tm.cli.render import agents as render
    from tm.operations import hooks as operation

    with ExitStack() as stack:
        project = None
        with suppress(NoProjectError):
            project = stack.enter_context(call.project())
        call.report(
            operation.status(project, call.environ, _names(agents), [scope] if scope else None),
            render.hook_status,
        )


@hook.command("run")
def run(agent: Annotated[str, typer.Argument(metavar="AGENT")]) -> None:
    """Handle one payload on stdin. Agents call this; it always exits 0."""
    from tm.hooks import hook as handler

    handler.run([agent], os.environ)


@command("work", group=hook, reports=False, hidden=True)
def work(call: Invocation) -> None:
    """Run the background check."""
    from tm.operations import background_check

    if call.has_store():
        background_check.work(call.directory, call.environ)


@command("watch")
def watch(
    call: Invocation,
    verify: Annotated[bool, typer.Option("--verify", help="Also check each, in the background.")] = False,
) -> None:
    """Save after each burst of changes, until Ctrl-C.

    For editors and agents that have no hooks. With --json it prints one object a line.
    """
    from tm.cli.render import history, runs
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
            runs.line(happened)
        else:
            history.saved(happened, briefly=True)
        sys.stdout.flush()


@command("mcp", reports=False)
def mcp(call: Invocation) -> None:
    """Serve status, diff, verify and the searches to an agent, over stdio."""
    try:
        from tm.mcp_server import serve
    except ModuleNotFoundError:
        raise TmError(
            "tm mcp needs the mcp extra.", "Install tm again with it: pip install '.[mcp]'"
        ) from None
    serve(os.path.abspath(call.directory))
