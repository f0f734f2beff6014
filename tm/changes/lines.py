"""Reverse hunks of lines, and follow them through later edits."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

from tm.model.hunk import Hunk, HunkKind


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


class LaterEdits:
    """The hunks of lines that lead from an older version of a file to the newest."""

    def __init__(self, hunks: Iterable[Hunk]) -> None:
        self._replaced: list[range] = []
        """The lines of the older version that each hunk replaced."""
        self._growth = [0]
        """How many lines the hunks before each one have added."""
        for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
            if hunk.kind == HunkKind.LINES:
                first = hunk.start - self._growth[-1]
                self._replaced.append(range(first, first + len(hunk.former)))
                self._growth.append(self._growth[-1] + len(hunk.present) - len(hunk.former))
        self.borders = {edge for lines in self._replaced if lines for edge in (lines.start, lines.stop)}

    def carry(self, hunk: Hunk) -> Hunk | range:
        """Move a hunk of the older version into the newest version's numbering.

        Gives the hunk, if later ones left its lines alone; otherwise the lines that its own have become.
        """
        start, end, tangled = hunk.start, hunk.end, False
        nearest = self._first_reaching(start)
        shift, grown = self._growth[nearest], 0
        for position in range(nearest, len(self._replaced)):
            first, last = self._replaced[position].start, self._replaced[position].stop
            growth = self._growth[position + 1] - self._growth[position]
            if first > end:
                break
            if (first < end and start < last) or (first == last == start == end):
                tangled, grown = True, grown + growth
                start, end = min(start, first), max(end, last)
            elif last <= start:
                shift += growth
        if tangled:
            return range(start + shift, end + shift + grown + 1)
        return replace(hunk, start=hunk.start + shift)

    def widened(self, lines: range) -> tuple[range, range]:
        """Add to some lines all edits that touch them. Gives the result as it was, and as it is now."""
        start, stop = lines.start, lines.stop
        first = last = self._first_reaching(start)
        while last < len(self._replaced) and self._replaced[last].start <= stop:
            start, stop = min(start, self._replaced[last].start), max(stop, self._replaced[last].stop)
            last += 1
        while first and self._replaced[first - 1].stop >= start:
            first -= 1
            start = self._replaced[first].start
        return range(start, stop), range(start + self._growth[first], stop + self._growth[last])

    def _first_reaching(self, line: int) -> int:
        return bisect_left(self._replaced, line, key=lambda lines: lines.stop)
