"""The report of a save, for save, init and watch."""

from typing import TYPE_CHECKING

from tm.cli.render.changes import grouped
from tm.cli.terminal import say

if TYPE_CHECKING:
    from tm.operations.save import SaveReport


def saved(result: "SaveReport", briefly: bool = False) -> None:
    if result.created:
        say("Saved ", (result.id, "bold"), ".")
    else:
        say(f"Nothing changed since {result.id}.")
    if not briefly:
        grouped("Left out", result.left_out)
    grouped("Secret in the store", result.secrets_stored, 10)
    grouped("Gap, not saved", result.gaps, 10)
    if result.gaps:
        say(
            "  Checks are INCOMPLETE until each gap is saved (size limit, permissions) or in capture.exclude."
        )
