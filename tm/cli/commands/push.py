"""`tm push`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command, complete_ref
from tm.cli.options import Bundle, Remote
from tm.cli.terminal import name, say
from tm.model.errors import UsageError
from tm.model.text import count, listed, one_line, size

if TYPE_CHECKING:
    from tm.operations.sharing.push import Push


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
        _render_plan(plan)
        if not yes and not terminal.ask("Send them?"):
            raise UsageError("Nothing was sent.", "To send them without being asked, add --yes.")
        return True

    with call.project() as project:
        result = operation.push(
            project, refs or [], remote, bundle and call.file(bundle), call.paths(project, allow), confirm
        )
    done = f"Sent {count(len(result.save_points), 'save point')} to" if result.pushed else "Nothing new for"
    call.report(result, lambda _: say(f"{done} {result.to}."))


def _render_plan(plan: "Push") -> None:
    rows = [
        f"This will leave your computer, for {plan.to}:",
        *(f"  {point.id}  {point.identity[:12]}  {one_line(point.note)}" for point in plan.save_points[-20:]),
    ]
    if len(plan.save_points) > 20:
        rows.append(f"  and {len(plan.save_points) - 20:,} older save points")
    rows += [
        f"  {count(len(plan.paths), 'file')} in all their versions, uncommitted work included, "
        f"{size(plan.bytes)}: {listed(list(map(name, plan.paths)), 30)}",
        "  The names of files that were left out, and of the branch",
    ]
    if plan.config_keys:
        rows.append(f"  The names of config keys: {listed(plan.config_keys, 20)}")
    if plan.plain:
        rows.append(f"  Plain values: {listed(plan.plain, 20)}")
    for row in rows:
        say(row, file=sys.stderr)
