"""Which files of a version are newer than which. It is no part of the version's content."""

from collections.abc import Iterable
from typing import NamedTuple

SECOND = 1_000_000_000
REPLACED = 1 << 62
"""From here on, a time marks a file that was put into a version afterwards. No recorded time is so late."""
_BETWEEN_CHANGES = 2 * SECOND


class Ages(NamedTuple):
    """Modification times, in nanoseconds. A file that has none is older than all that have one."""

    recent: dict[str, int]
    """The times that changed last. They are in the manifest itself, so they travel with it."""
    layer: str = ""
    """The object in the store that holds all the other times."""
    depth: int = 0
    """How many layers there are, each over the one before."""
    guessed: bool = False
    """Whether the times were worked out from history, since nobody saw the files."""

    @classmethod
    def from_history(cls, changes: Iterable[Iterable[str]]) -> "Ages":
        """Guess the order from the paths that each change wrote, newest change first."""
        times: dict[str, int] = {}
        for steps_back, paths in enumerate(changes):
            for path in paths:
                times.setdefault(path, -steps_back * _BETWEEN_CHANGES)
        return cls(times, guessed=True)

    def with_newest(self, paths: Iterable[str]) -> "Ages":
        """Give the order in which these files are newer than all others."""
        moment = max([REPLACED, *self.recent.values()]) + _BETWEEN_CHANGES
        return self._replace(recent=self.recent | dict.fromkeys(paths, moment))


UNRECORDED = Ages({}, guessed=True)
