"""Patches, and lists of files."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from tm.cli.terminal import name, say
from tm.model.patch import both_names
from tm.model.reasons import Why
from tm.model.text import count, listed

if TYPE_CHECKING:
    from tm.changes.compare import Diff
    from tm.model.path_reason import PathReason


_LINES = {"+": "green", "-": "red", "@": "cyan", " ": "", "\\": "dim"}
_MARKS = {
    "added": ("+", "green"),
    "deleted": ("-", "red"),
    "modified": ("~", "yellow"),
    "renamed": (">", "yellow"),
}


def patch(text: str, most: int | None = None) -> None:
    lines = [line for line in text.split("\n")[:-1] if not line.startswith("index ")]
    in_header = False
    for line in lines[:most]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        say((line.removesuffix("\r"), "bold" if in_header else _LINES.get(line[:1], "")))
    if most and len(lines) > most:
        say((f"and {len(lines) - most:,} more lines", "dim"))


def summary(result: "Diff", file: TextIO | None = None) -> None:
    added, removed = sum(f.added or 0 for f in result.files), sum(f.removed or 0 for f in result.files)
    total = (
        f"{count(len(result.files), 'file')} changed, +{added} -{removed}"
        if result.files
        else "no file differs"
    )
    say((f"{result.a} to {result.b}", "bold"), f": {total}", file=file)
    for change in result.files:
        lines = "binary" if change.added is None else f"+{change.added} -{change.removed}"
        say(
            f"  {change.status:<8}  {name(both_names(change.former_path, change.path))}  ",
            (lines, "dim"),
            file=file,
        )
    if result.dependencies:
        say("  Dependency files: ", ", ".join(name(change.path) for change in result.dependencies), file=file)
    for key in result.config:
        values = f": {key.old} to {key.new}" if key.status == "changed" and key.new is not None else ""
        say(f"  Config: {key.key} {key.status} in {name(key.file)}{values}", file=file)
    for gap in result.gaps:
        say(f"  Not compared: {name(gap.path)} ({gap.reason})", file=file)


def grouped(title: str, paths: "list[PathReason]", most: int = 4) -> None:
    """List paths under a title, with one line for each reason."""
    by_reason = defaultdict(list)
    for row in paths:
        by_reason["ignored" if row.code == Why.IGNORED else row.reason].append(name(row.path))
    for reason, names in by_reason.items():
        say(f"  {title} ({reason}): {listed(names, most)}")


def files(changed: Sequence[tuple[str, str]], most: int = 20) -> None:
    """List paths, each with the mark for its status."""
    for path, status in changed[:most]:
        say("  ", _MARKS[status], " ", name(path))
    if len(changed) > most:
        say(f"  and {len(changed) - most:,} more")
