"""Hunks: the smallest changes that a rescue can reverse one at a time."""

from dataclasses import dataclass
from enum import StrEnum

from tm.model.save_point import Entry


class HunkKind(StrEnum):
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
    kind: HunkKind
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
        """The hunks of lines that a lock file's hunk consists of. Any other hunk is its only piece."""
        return self.parts or (self,)

    def overlaps(self, other: "Hunk") -> bool:
        """Whether the two cannot both be reversed, or the order would matter."""
        if self.path != other.path:
            return False
        if self.kind != HunkKind.LINES or other.kind != HunkKind.LINES:
            return self.kind == other.kind or not {self.kind, other.kind} <= {
                HunkKind.LINES,
                HunkKind.MODE,
                HunkKind.RENAMED,
            }
        return (
            self.start < other.end and other.start < self.end
        ) or self.start == self.end == other.start == other.end
