"""`tm fsck`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli.app import Invocation, command
from tm.cli.terminal import name, next_steps, say
from tm.model.text import count, listed

if TYPE_CHECKING:
    from tm.operations.upkeep.fsck import Inspection


@command("fsck")
def fsck(
    call: Invocation,
    repair: Annotated[
        bool, typer.Option("--repair", help="Heal from the folder; rebuild a lost database.")
    ] = False,
) -> int:
    """Check every hash, and name the save points that damage affects."""
    from tm.operations.upkeep import fsck as operation

    with call.project() as project:
        result = operation.fsck(project, repair=repair)
    call.report(result, _render)
    return 0 if result.ok else 4


def _render(result: "Inspection") -> None:
    total = count(result.save_points, "save point")
    for line in result.repaired:
        say(line)
    if result.database:
        say(("The database is damaged: ", "red"), result.database)
    for damage in result.damaged[:50]:
        say((damage.id, "red"), "  ", listed([f"{name(row.path)} ({row.reason})" for row in damage.paths], 3))
    if result.damaged_backups:
        say(("Damaged backups: ", "red"), listed(list(map(name, result.damaged_backups))))
    if result.ok:
        say(f"The store is sound: {total}, {count(result.objects, 'object')} checked.")
        return
    if result.damaged:
        say(f"Damaged: {len(result.damaged)} of {total}.")
    next_steps(
        ("tm fsck --repair", "store again what the folder still has"),
        ("tm open REF", "take out what is left of one"),
    )
