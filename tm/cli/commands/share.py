"""push and pull."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command, complete_ref
from tm.cli.terminal import name, next_steps, say
from tm.model.errors import UsageError
from tm.model.text import count, listed, one_line, size

if TYPE_CHECKING:
    from tm.operations.sharing.pull import Pulled
    from tm.operations.sharing.push import Push

Remote = Annotated[
    str | None, typer.Option(metavar="NAME", help="A git remote or URL. Default: the branch's, or origin.")
]
Bundle = Annotated[
    str | None, typer.Option("--file", metavar="FILE", help="A bundle file in place of a remote.")
]


@command("push", refs=True)
def push(
    call: Invocation,
    refs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[REF]...", autocompletion=complete_ref, help="Default: the whole timeline."),
    ] = None,
    remote: Remote = None,
    bundle: Bundle = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Send this file though it looks secret. Repeatable."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Send save points to the project's git remote, under refs/tm/.

    Lists what will leave this computer and asks first.
    """
    from tm.operations.sharing import push as operation

    def confirm(plan: "Push") -> bool:
        _show(plan)
        if not yes and not terminal.ask("Send them?"):
            raise UsageError("Nothing was sent.", "To send them without being asked, add --yes.")
        return True

    with call.project() as project:
        result = operation.push(
            project, refs or [], remote, bundle and call.file(bundle), call.paths(project, allow), confirm
        )
    done = f"Sent {count(len(result.save_points), 'save point')} to" if result.pushed else "Nothing new for"
    call.report(result, lambda _: say(f"{done} {result.to}."))


def _show(plan: "Push") -> None:
    rows = [
        f"This will leave your computer, for {plan.to}:",
        *(f"  {point.id}  {point.identity[:12]}  {one_line(point.note)}" for point in plan.save_points[-20:]),
        *[f"  and {len(plan.save_points) - 20:,} older save points"] * (len(plan.save_points) > 20),
        f"  {count(len(plan.paths), 'file')} in all their versions, uncommitted work included, "
        f"{size(plan.bytes)}: {listed(list(map(name, plan.paths)), 30)}",
        "  The names of files that were left out, and of the branch",
        *[f"  The names of config keys: {listed(plan.config_keys, 20)}"] * bool(plan.config_keys),
        *[f"  Plain values: {listed(plan.plain, 20)}"] * bool(plan.plain),
    ]
    for row in rows:
        say(row, file=sys.stderr)


@command("pull")
def pull(call: Invocation, remote: Remote = None, bundle: Bundle = None) -> None:
    """Fetch save points that were pushed. The folder stays as it is."""
    from tm.operations.sharing import pull as operation

    with call.project() as project:
        call.report(operation.pull(project, remote, bundle and call.file(bundle)), _pulled)


def _pulled(result: "Pulled") -> None:
    for point in result.pulled[-20:]:
        say(f"  {point.id}  ", (point.identity[:12], "dim"), f"  {one_line(point.note)}")
    say(
        f"Pulled {count(len(result.pulled), 'save point')} from {result.source} ({result.namespace}/); "
        f"{result.already_here:,} already here."
    )
    if result.pulled:
        next_steps("tm verify latest")
