"""The plan of a restore: what it will write, delete and leave alone."""

from enum import StrEnum
from typing import NamedTuple

from tm.model.reasons import Reason
from tm.model.save_point import Entry


class RestoreKind(StrEnum):
    """The command that a restore is made for. The values appear in labels and in the audit log."""

    GOTO = "goto"
    UNDO = "undo"
    RESCUE = "rescue"
    REVERT = "revert"

    @property
    def is_of_a_proposal(self) -> bool:
        """Whether its target was worked out for today's folder, so that a part of it is no use."""
        return self in (RestoreKind.RESCUE, RestoreKind.REVERT)


class WhySkipped(StrEnum):
    """Why a restore leaves a path different from its target. These values are stored, so never change."""

    # Decided when planning.
    UNSAVED_NOW = "unsaved_now"
    UNSAVED_THEN = "unsaved_then"
    SETTINGS = "settings"
    WORKTREE = "worktree"
    FILE_IN_THE_WAY = "file_in_the_way"
    FOLDER_IN_THE_WAY = "folder_in_the_way"
    PARENT_BLOCKED = "parent_blocked"
    DATABASE_UNTRACKED = "database_untracked"
    DATABASE_UNSAVED_NOW = "database_unsaved_now"
    DATABASE_UNSAVED_THEN = "database_unsaved_then"
    DATABASE_OPEN = "database_open"
    NO_BACKUP = "no_backup"
    NO_BACKUP_NOW = "no_backup_now"
    # Met when applying.
    CHANGED = "changed"
    REFUSED = "refused"
    # Found afterwards, for the report.
    LEFT_OUT_THEN = "left_out_then"
    LEFT_OUT_NOW = "left_out_now"
    GAP_THEN = "gap_then"
    GAP_NOW = "gap_now"
    CONFIG_CHANGED = "config_changed"
    DIFFERS = "differs"
    OTHER = "other"
    """A sentence that format 1 stored. The detail is all of it."""


OF_A_DATABASE = (
    WhySkipped.DATABASE_UNTRACKED,
    WhySkipped.DATABASE_UNSAVED_NOW,
    WhySkipped.DATABASE_UNSAVED_THEN,
    WhySkipped.DATABASE_OPEN,
)
_WORDS = {
    WhySkipped.UNSAVED_NOW: "left alone: what is there now is not saved ({cause})",
    WhySkipped.UNSAVED_THEN: "left alone: it was not saved then ({cause})",
    WhySkipped.SETTINGS: "left alone: settings are restored only when named",
    WhySkipped.WORKTREE: "left alone: it is another worktree",
    WhySkipped.FILE_IN_THE_WAY: "left alone: something that must stay is in the way of this folder",
    WhySkipped.FOLDER_IN_THE_WAY: "left alone: a folder with files that must stay is in the way",
    WhySkipped.PARENT_BLOCKED: "left alone: something is in the way of its folder",
    WhySkipped.DATABASE_UNTRACKED: (
        "left alone: a database that git does not track is restored only when named"
    ),
    WhySkipped.DATABASE_UNSAVED_NOW: "left alone: this database is not saved whole now ({detail}: {cause})",
    WhySkipped.DATABASE_UNSAVED_THEN: (
        "left alone: this database was not saved whole then ({detail}: {cause})"
    ),
    WhySkipped.DATABASE_OPEN: "left alone: a process has this database open; stop it and try again",
    WhySkipped.NO_BACKUP: "it has no backup from then: {detail}",
    WhySkipped.NO_BACKUP_NOW: "left alone: what is there now could not be backed up first",
    WhySkipped.CHANGED: "left alone: it changed during the restore",
    WhySkipped.REFUSED: "could not be changed: {detail}",
    WhySkipped.LEFT_OUT_THEN: "it was not saved then ({cause})",
    WhySkipped.LEFT_OUT_NOW: "left alone: not saved ({cause})",
    WhySkipped.GAP_THEN: "a gap in that version ({cause})",
    WhySkipped.GAP_NOW: "left alone: could not be saved ({cause})",
    WhySkipped.CONFIG_CHANGED: "values are never stored; since then: {detail}",
    WhySkipped.DIFFERS: "differs after the restore",
    WhySkipped.OTHER: "{detail}",
}


class Skip(NamedTuple):
    code: WhySkipped
    cause: Reason | None = None
    """Why the path is not saved, where that is the reason."""
    detail: str = ""

    def __str__(self) -> str:
        return _WORDS[self.code].format(cause=self.cause or "it is new", detail=self.detail)


class FileStep(NamedTuple):
    """Turn one file or link into another. None is its absence."""

    path: str
    old: Entry | None
    new: Entry | None
    mode: int
    from_backup: bool = False
    """Its bytes, old and new, are among the backups and in no save point."""


class Plan(NamedTuple):
    steps: list[FileStep]
    folders: dict[str, int]
    """Folders to make, or whose permissions to set."""
    surplus: list[str]
    """Folders to remove if they end up empty."""
    spared: dict[str, Skip]
    token: str
    """Makes the names of its temporary files unlike any of the user's."""
    databases: dict[str, list[FileStep]]
    """The databases that `steps` change, each with all its parts, changed or not, the main file first."""
