"""Diffs and restores."""

from typing import TextIO

from tm.changes.compare import ChangedFile, DependencyChange, Diff
from tm.cli.render.history import files, grouped
from tm.cli.terminal import name, next_steps, say, verdict
from tm.model.text import count
from tm.operations.open_version import Opened
from tm.operations.recover import Recovered
from tm.restore.restoring import Restored

_LINES = {"+": "green", "-": "red", "@": "cyan", " ": "", "\\": "dim"}


def patch(text: str, most: int | None = None) -> None:
    lines = [line for line in text.split("\n")[:-1] if not line.startswith("index ")]
    in_header = False
    for line in lines[:most]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        say((line.removesuffix("\r"), "bold" if in_header else _LINES.get(line[:1], "")))
    if most and len(lines) > most:
        say((f"and {len(lines) - most:,} more lines", "dim"))


def summary(result: Diff, file: TextIO | None = None) -> None:
    added, removed = sum(f.added or 0 for f in result.files), sum(f.removed or 0 for f in result.files)
    total = (
        f"{count(len(result.files), 'file')} changed, +{added} -{removed}"
        if result.files
        else "no file differs"
    )
    say((f"{result.a} to {result.b}", "bold"), f": {total}", file=file)
    for change in result.files:
        lines = "binary" if change.added is None else f"+{change.added} -{change.removed}"
        say(f"  {change.status:<8}  {name(change.path)}  ", (lines, "dim"), file=file)
    if result.dependencies:
        say("  Dependency files: ", ", ".join(name(change.path) for change in result.dependencies), file=file)
    for key in result.config:
        values = f": {key.old} to {key.new}" if key.status == "changed" and key.new is not None else ""
        say(f"  Config: {key.key} {key.status} in {name(key.file)}{values}", file=file)
    for gap in result.gaps:
        say(f"  Not compared: {name(gap.path)} ({gap.reason})", file=file)


def _dependencies(changes: list[DependencyChange]) -> None:
    by_command: dict[str | None, list[str]] = {}
    for path, command in changes:
        by_command.setdefault(command, []).append(name(path))
    for command, paths in by_command.items():
        advice = ("; run ", (command, "bold")) if command else ()
        say(f"Installed packages may be out of step with {', '.join(paths)}", *advice)


def restored(result: Restored) -> None:
    changed = result.written or result.deleted or result.folders
    if not changed:
        say(f"Nothing to change for {result.id}.")
    elif result.dry_run:
        say(f"Going to {result.id} would mean {result.tally}. Nothing was changed.")
    else:
        say(
            "Restored ",
            (result.id, "bold"),
            f": {result.tally}. The folder as it was is {result.saved_first}.",
        )
    rows = [ChangedFile(path, "modified") for path in result.written]
    files(rows + [ChangedFile(path, "deleted") for path in result.deleted], 1000 if result.dry_run else 20)
    grouped("Not restored", result.not_restored, 8)
    _dependencies(result.dependencies)
    for note in result.notes:
        say((note, "dim"))
    if result.failed:
        next_steps((f"tm open {result.id}", "take what was not restored from a separate folder"))
    elif changed and not result.dry_run:
        if result.verdict:
            say("The check has run on exactly these files: ", verdict(result.verdict))
        next_steps(*[("tm verify", "check it")] * (not result.verdict), ("tm undo", "reverse this"))


def opened(result: Opened) -> None:
    say(f"{result.id} is in ", (result.path, "bold"))
    grouped("Left out", result.left_out)
    grouped("Gap, not saved", result.gaps, 10)
    grouped("Lost to damage", result.damaged, 10)


def recovered(result: Recovered) -> None:
    say(
        f"{result.id} is {'on' if result.created else 'already on'} the local branch ",
        (result.branch, "bold"),
        ".",
    )
    grouped("Not included", result.not_included, 10)
    next_steps(f"git show {result.branch}")
