"""Why a path is not in a version. Code tests the code; the words are only ever shown."""

from enum import StrEnum
from typing import NamedTuple


class Why(StrEnum):
    """These values are stored, so they never change."""

    # Left out on purpose.
    IGNORED = "ignored"
    ONCE_IGNORED = "once_ignored"
    EXCLUDED = "excluded"
    DEPENDENCIES = "dependencies"
    CONFIG_FILE = "config_file"
    SECRET = "secret"
    SPECIAL_FILE = "special_file"
    UNFINISHED_RESTORE = "unfinished_restore"
    VERSION_CONTROL = "version_control"
    WORKTREE = "worktree"
    NEEDS_FILTER = "needs_filter"
    NO_ROWS = "no_rows"
    DATABASE_UNSAVED = "database_unsaved"
    DATABASE_BUSY = "database_busy"
    # Gaps: a save should have had the path, and could not.
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"
    TOO_DEEP = "too_deep"
    UNSAFE_NAME = "unsafe_name"
    NOT_AT_COMMIT = "not_at_commit"
    NOT_IN_CLONE = "not_in_clone"
    NOT_FETCHED = "not_fetched"
    LFS_ABSENT = "lfs_absent"
    SUBMODULE_ABSENT = "submodule_absent"
    # Gaps in a copy: the path was saved, and could not be written out.
    OBJECT_ABSENT = "object_absent"
    OBJECT_DAMAGED = "object_damaged"
    NAME_TAKEN = "name_taken"
    NAME_REFUSED = "name_refused"
    OTHER = "other"
    """Written by a later tm, or by hand. The detail is all of it."""


REFETCH = "git fetch --refetch --no-filter"
_WORDS = {
    Why.IGNORED: "ignored by {}",
    Why.ONCE_IGNORED: "ignored until the ignore rules changed",
    Why.EXCLUDED: "excluded",
    Why.DEPENDENCIES: "dependency or cache folder",
    Why.CONFIG_FILE: "config file",
    Why.SECRET: "secret",
    Why.SPECIAL_FILE: "special file",
    Why.UNFINISHED_RESTORE: "part of an unfinished restore",
    Why.VERSION_CONTROL: "version control's own folder",
    Why.WORKTREE: "another worktree, which has a timeline of its own",
    Why.NEEDS_FILTER: "it needs git's {} filter; git checkout has it",
    Why.NO_ROWS: "a database's side file that holds no rows",
    Why.DATABASE_UNSAVED: "part of a database that is not saved",
    Why.DATABASE_BUSY: "its database was being written during the save",
    Why.TOO_LARGE: "larger than {} MB",
    Why.UNREADABLE: "unreadable",
    Why.TOO_DEEP: "nested too deeply",
    Why.UNSAFE_NAME: "unsafe name",
    Why.NOT_AT_COMMIT: "not in this clone at this commit",
    Why.NOT_IN_CLONE: "not in this clone",
    Why.NOT_FETCHED: f"not in this partial clone; {REFETCH} brings it",
    Why.LFS_ABSENT: "Git LFS content that is not on this computer, or too large",
    Why.SUBMODULE_ABSENT: "submodule commit that is not on this computer",
    Why.OBJECT_ABSENT: "absent from the store",
    Why.OBJECT_DAMAGED: "does not match its hash",
    Why.NAME_TAKEN: "the same name as another on this file system",
    Why.NAME_REFUSED: "a name that cannot be written here",
    Why.OTHER: "{}",
}


class Reason(NamedTuple):
    code: Why
    detail: str = ""
    """The ignore pattern, the size limit or the filter's name, where the code has one."""

    def __str__(self) -> str:
        return _WORDS[self.code].format(self.detail)
