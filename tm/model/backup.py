"""Backups: local copies of what git cannot bring back, and what is known when one of those is lost."""

from enum import StrEnum
from typing import Any, NamedTuple

MAX_FILES = 10_000
MAX_FILE_MB = 25
MAX_DATABASE_MB = 250
MAX_TOTAL_MB = 500


class WhyNoBackup(StrEnum):
    """These values are stored, so they never change."""

    ABSENT = "absent"
    SWITCHED_OFF = "switched_off"
    SECRET = "secret"
    TOO_LARGE = "too_large"
    TOO_MANY = "too_many"
    NO_ROOM = "no_room"
    FAILED = "failed"
    PENDING = "pending"
    TOO_LATE = "too_late"

    @property
    def in_words(self) -> str:
        return _WORDS[self]


_WORDS = {
    WhyNoBackup.ABSENT: "it did not exist",
    WhyNoBackup.SWITCHED_OFF: "capture.backup is none",
    WhyNoBackup.SECRET: "secrets are backed up only under capture.backup: all",
    WhyNoBackup.TOO_LARGE: f"over {MAX_FILE_MB} MB, or {MAX_DATABASE_MB} MB for a database",
    WhyNoBackup.TOO_MANY: f"past the limit of {MAX_FILES:,} files",
    WhyNoBackup.NO_ROOM: "no room in the disk budget",
    WhyNoBackup.FAILED: "it could not be read or copied",
    WhyNoBackup.PENDING: "still waiting to be copied",
    WhyNoBackup.TOO_LATE: "it changed while it waited to be copied",
}


class Backup(NamedTuple):
    """The state of one path, from when it was noted until the next is."""

    path: str
    time: float
    commit: str
    """The identity of the save point that was the newest then."""
    why_not: str = ""
    """A WhyNoBackup if the bytes were not kept, and otherwise empty."""
    kind: str = ""
    oid: str = ""
    mode: int = 0
    is_secret: bool = False
    is_database: bool = False
    after_loss: bool = False
    """It had just been emptied, so it is seldom the one that is wanted."""

    def is_same_as(self, other: "Backup") -> bool:
        return (self.why_not, self.kind, self.oid, self.mode) == (
            other.why_not,
            other.kind,
            other.oid,
            other.mode,
        )


class Moment(NamedTuple):
    """When a REF was, for choosing among backups."""

    time: float
    commit: str | None = None
    """For a save point, which lasts until the next: backups made meanwhile belong to it too."""


# What a watched path is. Plain text, because the list of them is stored with `marshal`.
PLAIN, DATABASE, CONFIG, FOLDER_OF_MANY = "file", "database", "config", "folder"


class Watched(NamedTuple):
    """What a path was like when the turn began."""

    what: str
    size: int
    why_not: str
    """A WhyNoBackup if it has no backup, and otherwise empty."""
    stamp: list[int]
    """Differs once the file has changed. Empty where that could not be trusted."""
    tables: dict[str, list[Any]]
    """Of a database: what `sqlite_files.survey` found of each table."""
    keys: dict[str, str]
    """Of a config file: each key's fingerprint."""
    inode: int
    modified: int
    """With the inode, this tells the file under another name."""


class Harm(StrEnum):
    """These values are stored, so they never change."""

    DELETED = "deleted"
    EMPTIED = "emptied"
    SHRUNK = "shrunk"
    ROWS_LOST = "rows_lost"
    KEYS_DROPPED = "keys_dropped"
    SECRETS_REPLACED = "secrets_replaced"


class Loss(NamedTuple):
    """Something that git cannot bring back, and that was destroyed during a turn."""

    path: str
    was: Watched
    harm: Harm
    names: tuple[str, ...]
    """The tables or the keys that were lost."""
    watched_since: float
    time: float
    session: int
    calls: list[tuple[int, int]]
    """The session and event of each call that was running. With several, which one did it is not known."""
    event: int
    """An event of the session from before the loss, to name in `tm goto`."""
    told: bool = False
