"""The plan of a restore: what it will write, delete and leave alone."""

from typing import NamedTuple

from tm.model.save_point import Entry


class FileStep(NamedTuple):
    """Turn one file or link into another. None is its absence."""

    path: str
    old: Entry | None
    new: Entry | None
    mode: int


class Plan(NamedTuple):
    steps: list[FileStep]
    folders: dict[str, int]
    """Folders to make, or whose permissions to set."""
    surplus: list[str]
    """Folders to remove if they end up empty."""
    spared: dict[str, str]
    """Path to reason."""
    token: str
    """Makes the names of its temporary files unlike any of the user's."""
