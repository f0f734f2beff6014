"""The report of a restore, for goto, undo and rescue."""

from typing import TYPE_CHECKING

from tm import wording
from tm.cli.render.changes import files, grouped
from tm.cli.terminal import name, next_steps, say, verdict

if TYPE_CHECKING:
    from tm.changes.compare import DependencyChange
    from tm.restore.restoring import Restored


def restored(result: "Restored") -> None:
    changed = wording.changes_anything(result)
    if not changed:
        say(wording.nothing_to_change(result))
    elif result.dry_run:
        say(f"Going to {result.id} would mean {result.tally}. Nothing was changed.")
    else:
        say(*wording.restored(result), f" The folder as it was is {result.saved_first}.")
    rows = [(path, "modified") for path in result.written]
    files(rows + [(path, "deleted") for path in result.deleted], 1000 if result.dry_run else 20)
    grouped("Not restored", result.not_restored, 8)
    _dependencies(result.dependencies)
    for note in result.notes:
        say((note, "dim"))
    if result.advice:
        next_steps(name(result.advice))
    elif changed and not result.dry_run:
        if result.verdict:
            say("The check has run on exactly these files: ", verdict(result.verdict))
            next_steps(("tm undo", "reverse this"))
        else:
            next_steps(("tm verify", "check it"), ("tm undo", "reverse this"))


def _dependencies(changes: "list[DependencyChange]") -> None:
    by_command: dict[str | None, list[str]] = {}
    for path, command in changes:
        by_command.setdefault(command, []).append(name(path))
    for command, paths in by_command.items():
        advice = ("; run ", (command, "bold")) if command else ()
        say(f"Installed packages may be out of step with {', '.join(paths)}", *advice)
