"""Ask whether a hunk overlaps any of many, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable

from tm.model.hunk import Hunk, HunkKind


class Taken:
    """The places that some hunks take up."""

    def __init__(self, hunks: Iterable[Hunk] = ()) -> None:
        self._lines = defaultdict[str, set[int]](set)
        self._one_of_each_kind = defaultdict[str, dict[HunkKind, Hunk]](dict)
        for hunk in hunks:
            self.add(hunk)

    def add(self, hunk: Hunk) -> None:
        self._one_of_each_kind[hunk.path][hunk.kind] = hunk
        if hunk.kind == HunkKind.LINES:
            self._lines[hunk.path].update(_half_lines(hunk))

    def overlaps(self, hunk: Hunk) -> bool:
        if hunk.kind == HunkKind.LINES and not self._lines[hunk.path].isdisjoint(_half_lines(hunk)):
            return True
        return any(map(hunk.overlaps, self._one_of_each_kind[hunk.path].values()))

    def covers(self, hunk: Hunk) -> bool:
        """Say whether reversing these hunks leaves nothing of another."""
        if hunk.kind != HunkKind.LINES or HunkKind.LINES not in self._one_of_each_kind[hunk.path]:
            return self.overlaps(hunk)
        return self._lines[hunk.path].issuperset(_half_lines(hunk)[::2])


def beside(hunks: Iterable[Hunk], taken: Iterable[Hunk]) -> list[Hunk]:
    """Pick the hunks that can be reversed together with those taken, and are not among them."""
    places = Taken(taken)
    return [hunk for hunk in hunks if not places.overlaps(hunk)]


def apart(hunks: Iterable[Hunk]) -> list[Hunk]:
    """Leave out each hunk that overlaps an earlier one."""
    places, kept = Taken(), []
    for hunk in hunks:
        if not places.overlaps(hunk):
            places.add(hunk)
            kept.append(hunk)
    return kept


def _half_lines(hunk: Hunk) -> range:
    """Number a hunk's lines with odd numbers, and the gaps between lines with even ones."""
    if hunk.start == hunk.end:
        return range(2 * hunk.start, 2 * hunk.start + 1)
    return range(2 * hunk.start + 1, 2 * hunk.end)
