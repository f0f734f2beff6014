"""Hunks: the smallest changes that a rescue can reverse one at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from tm.model.save_point import Entry


class Kind(StrEnum):
    """What is being reversed."""

    LINES = "lines"
    ADDED = "added"
    DELETED = "deleted"
    REPLACED = "replaced"
    """A binary file or a link."""
    RENAMED = "renamed"
    MODE = "mode"
    FOLDER = "folder"
    LOCK = "lock file"
    """Lines of a lock file, which go back together or not at all."""


@dataclass(frozen=True)
class Hunk:
    """How to turn part of a newer version back. `path` and line numbers are the newer version's."""

    path: str
    kind: Kind
    start: int = 0
    present: tuple[bytes, ...] = ()
    """The lines from `start` that go."""
    former: tuple[bytes, ...] = ()
    """The lines that come back."""
    entry: Entry | None = None
    mode: int = 0
    former_path: str = ""
    parts: tuple["Hunk", ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.present)

    @property
    def pieces(self) -> tuple["Hunk", ...]:
        """A lock file's parts, or else itself."""
        return self.parts or (self,)

    def overlaps(self, other: "Hunk") -> bool:
        """Whether the two cannot both be reversed, or the order would matter."""
        if self.path != other.path:
            return False
        if self.kind != Kind.LINES or other.kind != Kind.LINES:
            return self.kind == other.kind or not {self.kind, other.kind} <= {
                Kind.LINES,
                Kind.MODE,
                Kind.RENAMED,
            }
        return (
            self.start < other.end and other.start < self.end
        ) or self.start == self.end == other.start == other.end


def split_lines(data: bytes) -> list[bytes]:
    """As git does: only `\\n` ends a line."""
    lines = [line + b"\n" for line in data.split(b"\n")]
    lines[-1] = lines[-1][:-1]
    return lines if lines[-1] else lines[:-1]


def reverse(data: bytes, hunks: Iterable[Hunk]) -> bytes:
    lines = split_lines(data)
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end), reverse=True):
        lines[hunk.start : hunk.end] = hunk.former
    return b"".join(lines)


def carry(hunk: Hunk, later: Sequence[Hunk]) -> Hunk | range:
    """Move a hunk of lines past the later hunks of its file, into the newest version's numbering.

    Gives the hunk, if those left its lines alone; otherwise the lines that its own have become.
    """
    shift, grown, tangled = 0, 0, False
    start, end = hunk.start, hunk.end
    offset = 0  # The newest numbering less the hunk's, so far.
    for other in sorted(later, key=lambda other: other.start):
        first = other.start - offset
        last, growth = first + len(other.former), len(other.present) - len(other.former)
        offset += growth
        if (first < end and start < last) or (first == last == start == end):
            tangled, grown = True, grown + growth
            start, end = min(start, first), max(end, last)
        elif last <= start:
            shift += growth
    if tangled:
        return range(start + shift, end + shift + grown + 1)
    return replace(hunk, start=hunk.start + shift)
