"""demo."""

from typing import Annotated

import typer

from tm.cli.app import Call, command
from tm.cli.terminal import next_steps, say


@command("demo", reports=False)
def demo(
    call: Call,
    directory: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="Keep the project there, with its history.")
    ] = None,
) -> int:
    """Break a small project, then find the break and undo it, offline."""
    from tm.cli.commands.check import find_good
    from tm.cli.commands.search import bisect, rescue
    from tm.cli.render import set_up
    from tm.operations.demo import STEPS, demo_project
    from tm.operations.save import save

    with demo_project(directory) as (project, proposal):
        say(f"A small shop in {project.root}.")
        set_up.proposal(proposal)
        say(f"\n  {save(project, 'init').point.id}  the first version")
        for step in STEPS:
            step.apply(project.root)
            say(f"  {save(project, 'manual', note=step.note).point.id}  {step.note}")
        say("\nOne of those steps broke it.\n\n", ("$ tm find-good", "bold"))
        inside = Call(project.root, json=False)
        code = find_good(inside)
        say("\n", ("$ tm bisect", "bold"))
        code = code or bisect(inside)
        say("\n", ("$ tm rescue --apply", "bold"))
        code = code or rescue(inside, apply=True)
    say()
    next_steps("Run tm init in a project of your own.")
    return code or 0
