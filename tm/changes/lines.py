"""Reverse hunks of lines, and follow them through later edits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tm.model.hunk import Hunk


def split_lines(data: bytes) -> list[bytes]:
    """Split text as git does: only `\\n` ends a line."""
    lines = [line + b"\n" for line in data.split(b"\n")]
    lines[-1] = lines[-1][:-1]
    return lines if lines[-1] else lines[:-1]


def reverse(data: bytes, hunks: Iterable[Hunk]) -> bytes:
    """Give a file's bytes with these hunks reversed."""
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
    offset = 0  # How many lines the later hunks have added so far.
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
