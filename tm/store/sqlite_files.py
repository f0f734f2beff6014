"""Read a project's own SQLite databases, perhaps while they are in use, without writing to any part."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from tm.model.files import stamp

_LOGS = ("-wal", "-journal")
_WAIT_SECONDS = 0.5
_ATTEMPTS = 3


class UnreadableDatabaseError(OSError):
    """The database is damaged, or so busy that no consistent view of it could be had."""


def stamp_with_logs(path: str) -> list[int]:
    """Give a value that changes whenever a database is written to."""
    return [number for part in (path, *_logs(path)) for number in stamp(part)]


def is_at_rest(path: str) -> bool:
    """Say whether the main file is the whole database, as it is with no side file that holds pages."""
    return not _logs(path)


def _logs(path: str) -> list[str]:
    return [path + ending for ending in _LOGS if any(stamp(path + ending)[:1])]


def copy(path: str, target: str, scratch: str) -> None:
    """Write a database's committed rows to one new file. `scratch` is a path that may be used meanwhile."""
    with _reading(path, scratch, locked=True) as source, closing(sqlite3.connect(target)) as destination:
        destination.execute("PRAGMA synchronous = OFF")
        source.backup(destination)


def survey(path: str, scratch: str) -> dict[str, list[int]]:
    """Give, for each table, how many rows it has and its highest rowid."""
    with _reading(path, scratch) as db:
        return {name: [_count(db, name), _highest_rowid(db, name)] for name in _tables(db)}


def shrunk_tables(path: str, before: dict[str, list[int]], scratch: str) -> list[str]:
    """List the tables that have lost all their rows, or over three quarters of them, since a survey.

    This runs after every tool call, so rows are counted only where the highest rowid has fallen.
    """
    with _reading(path, scratch) as db:
        now = _tables(db)
        # A migration may rename a table. Its rows are then in a new one.
        new_sizes = [_count(db, name) for name in now if name not in before]
        shrunk = []
        for name, (rows, highest) in before.items():
            if name not in now:
                left = max(new_sizes, default=0)
            elif highest and _highest_rowid(db, name) >= highest:
                continue
            else:
                left = _count(db, name)
            if left * 4 < rows:
                shrunk.append(name)
        return shrunk


def _tables(db: sqlite3.Connection) -> list[str]:
    """List the tables that hold the user's rows, without SQLite's own and those behind a search index."""
    rows = db.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    internal = ("sqlite_", *(f"{name}_" for name, page in rows if not page))
    return [name for name, page in rows if page and not name.startswith(internal)]


def _count(db: sqlite3.Connection, table: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0])


def _highest_rowid(db: sqlite3.Connection, table: str) -> int:
    try:
        highest = db.execute(f"SELECT max(_rowid_) FROM {_quoted(table)}").fetchone()[0]
    except sqlite3.OperationalError:  # It is a table without rowids.
        return 0
    return highest if isinstance(highest, int) else 0


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _reading(path: str, scratch: str, *, locked: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a database for reading. With `locked`, all that is read is sure to be from one moment."""
    try:
        with ExitStack() as stack:
            db = None
            with suppress(sqlite3.OperationalError):
                db = _in_place(path, stack, locked=locked)
            yield db or _from_a_copy(path, scratch, stack)
    except sqlite3.Error as error:
        raise UnreadableDatabaseError(str(error)) from error


def _in_place(path: str, stack: ExitStack, *, locked: bool) -> sqlite3.Connection | None:
    # Even a read-only connection makes a -wal and a -shm where there are none, and writes to the -shm.
    if is_at_rest(path) and not locked:
        options = "immutable=1"
    elif os.path.exists(f"{path}-wal") or not _is_in_wal_mode(path):
        options = "mode=ro&readonly_shm=1"
    else:
        return None
    address = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    db = sqlite3.connect(f"file:{address}?{options}", uri=True, timeout=_WAIT_SECONDS, isolation_level=None)
    stack.callback(db.close)
    db.execute("BEGIN")
    db.execute("SELECT 1 FROM sqlite_master")  # This takes the lock, or fails.
    return db


def _is_in_wal_mode(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(19)[18:] == b"\2"


def _from_a_copy(path: str, scratch: str, stack: ExitStack) -> sqlite3.Connection:
    """Open a copy of all the parts. That serves where the original is locked, or needs recovery."""
    import shutil

    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    for attempt in range(_ATTEMPTS):
        os.makedirs(folder := f"{scratch}/{attempt}")
        before = stamp_with_logs(path)
        with suppress(FileNotFoundError):
            for part in (path, *_logs(path)):
                shutil.copyfile(part, f"{folder}/db{part.removeprefix(path)}")
            if stamp_with_logs(path) == before:
                return stack.enter_context(closing(sqlite3.connect(f"{folder}/db")))
    raise UnreadableDatabaseError("it keeps changing")
