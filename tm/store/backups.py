"""A store's backups. They have a database of their own, which nothing that checks, exports or pushes opens.

A file is kept in pieces, and equal pieces are kept once. So a large database costs only what has changed.
"""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby, pairwise
from typing import BinaryIO, Self

from tm.model.backup import Backup
from tm.model.errors import DamagedDatabaseError, DamagedError
from tm.store.database import Database
from tm.store.store import Store
from tm.store.writer import object_id

FILE_NAME = "backups.db"
_PIECE = 256 << 10
# Paths are bytes, because a name need not be text. A displaced file is one that a restore overwrote.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS backups (
    path BLOB NOT NULL,
    time REAL NOT NULL,
    commit_id TEXT NOT NULL,
    why_not TEXT NOT NULL,
    kind TEXT NOT NULL,
    oid TEXT NOT NULL,
    mode INTEGER NOT NULL,
    is_secret INTEGER NOT NULL,
    is_database INTEGER NOT NULL,
    after_loss INTEGER NOT NULL,
    displaced INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS backups_by_path ON backups (path, time);
CREATE TABLE IF NOT EXISTS contents (
    oid TEXT NOT NULL, position INTEGER NOT NULL, piece BLOB NOT NULL, PRIMARY KEY (oid, position)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pieces (hash BLOB PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = 1;
COMMIT;
"""
_COLUMNS = "path, time, commit_id, why_not, kind, oid, mode, is_secret, is_database, after_loss"


def exist(store: Store) -> bool:
    return os.path.exists(store.path(FILE_NAME))


def size(store: Store) -> int:
    return os.path.getsize(store.path(FILE_NAME)) if exist(store) else 0


def find_damage(store: Store, *, forget: bool) -> list[str]:
    """List the paths that have a damaged backup. With `forget`, those backups are dropped."""
    if not exist(store):
        return []
    try:
        with Backups(store) as kept:
            return kept.damaged(forget=forget)
    except DamagedDatabaseError:
        if forget:
            os.rename(store.path(FILE_NAME), store.path(f"damaged-{FILE_NAME}"))
        return ["every file"]


class Backups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = Database(store.path(FILE_NAME))
        if not self._db.value("PRAGMA user_version"):
            self._db.run_script(_SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Bytes and the backup that names them must be added in one, or a trim would take the bytes."""
        with self._db.transaction():
            yield

    def keep_bytes(self, file: BinaryIO, length: int) -> str:
        """Keep the first `length` bytes of a file, and give the id that git would give them."""
        whole = hashlib.sha1(b"blob %d\0" % length, usedforsecurity=False)
        hashes = []
        for start in range(0, max(length, 1), _PIECE):
            wanted = min(_PIECE, length - start)
            if len(data := file.read(wanted)) != wanted:
                raise OSError("The file was cut short while it was read.")
            whole.update(data)
            hashes.append(piece := hashlib.sha256(data).digest())
            if not self._db.value("SELECT 1 FROM pieces WHERE hash = ?", piece):
                self._db.insert("pieces", hash=piece, data=data)
        oid = whole.hexdigest()
        for position, piece in enumerate(hashes):
            self._db.rows("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", oid, position, piece)
        return oid

    def add(self, backup: Backup, *, displaced: bool = False) -> None:
        row = os.fsencode(backup.path), *backup[1:], displaced
        self._db.rows(f"INSERT INTO backups VALUES ({', '.join('?' * len(row))})", *row)

    def replace_pending(self, backup: Backup) -> None:
        """Put what became of a copy in the place of the note that it was still to be made."""
        self._db.rows("DELETE FROM backups WHERE path = ? AND why_not = 'pending'", os.fsencode(backup.path))
        self.add(backup)

    def read(self, oid: str) -> bytes | None:
        """Give the bytes with this id, checked against it, or None if no backup has them."""
        rows = self._db.rows(
            "SELECT data FROM contents LEFT JOIN pieces ON hash = piece WHERE oid = ? ORDER BY position", oid
        )
        data = b"".join(piece or b"" for (piece,) in rows)
        if rows and object_id("blob", data) != oid:
            raise DamagedError(f"The backup {oid[:12]} does not match its hash.")
        return data if rows else None

    def _select(self, clause: str, *values: object) -> list[Backup]:
        rows = self._db.rows(f"SELECT {_COLUMNS} FROM backups {clause}", *values)
        return [Backup(os.fsdecode(row[0]), *row[1:]) for row in rows]

    def newest(self) -> dict[str, Backup]:
        """Map each path to the state that was last noted for it."""
        last = "SELECT rowid FROM (SELECT rowid, max(time) FROM backups WHERE NOT displaced GROUP BY path)"
        return {backup.path: backup for backup in self._select(f"WHERE rowid IN ({last})")}

    def histories(self, named: str) -> dict[str, list[Backup]]:
        """Give the states, oldest first, of a path and of every path below it."""
        path = os.fsencode(named)
        clause = "WHERE NOT displaced AND (path = ? OR (path > ? AND path < ?)) ORDER BY path, time"
        found = self._select(clause, path, path + b"/", path + b"0")  # "0" is the character after "/".
        return {path: list(group) for path, group in groupby(found, lambda backup: backup.path)}

    def displaced(self, path: str, oid: str) -> Backup | None:
        """Give the copy of a file that a restore overwrote, unless it has been trimmed."""
        clause = "WHERE displaced AND path = ? AND oid = ? ORDER BY time DESC LIMIT 1"
        return next(iter(self._select(clause, os.fsencode(path), oid)), None)

    def forget_secrets(self) -> None:
        if self._db.value("SELECT 1 FROM backups WHERE is_secret AND oid != ''"):
            with self._db.transaction():
                self._db.rows("DELETE FROM backups WHERE is_secret AND oid != ''")
                self._sweep()

    def trim(self, most_bytes: float, older_than: float, needed: Collection[str]) -> None:
        """Drop backups that were outdated before `older_than`, and then the least valuable until they fit.

        The newest state of each path stays, and so do the bytes whose ids are `needed`.
        """
        outdated = self._outdated(needed)
        self._drop([number for number, ended in outdated if ended < older_than])
        rest = [number for number, ended in outdated if ended >= older_than]
        while rest and size(self._store) > most_bytes:
            some = -(-len(rest) // 10)
            self._drop(rest[:some])
            del rest[:some]

    def _outdated(self, needed: Collection[str]) -> list[tuple[int, float]]:
        """List the rows that may go, each with when it was outdated. The last copy before a loss is last."""
        columns = "rowid, path, time, oid, oid = '' OR after_loss"
        rows = self._db.rows(f"SELECT {columns} FROM backups WHERE NOT displaced ORDER BY path, time")
        ranked = [
            (is_lost, ended, number, oid)
            for (number, path, _, oid, _), (_, next_path, ended, _, is_lost) in pairwise(rows)
            if path == next_path
        ]
        ranked += self._db.rows("SELECT 1, time, rowid, oid FROM backups WHERE displaced")
        return [(number, ended) for _, ended, number, oid in sorted(ranked) if oid not in needed]

    def _drop(self, numbers: list[int]) -> None:
        with self._db.transaction():
            for number in numbers:
                self._db.rows("DELETE FROM backups WHERE rowid = ?", number)
            self._db.rows(
                "DELETE FROM backups WHERE why_not = 'absent' "
                "AND path NOT IN (SELECT path FROM backups WHERE why_not != 'absent')"
            )
            self._sweep()

    def _sweep(self) -> None:
        self._db.rows("DELETE FROM contents WHERE oid NOT IN (SELECT oid FROM backups)")
        self._db.rows("DELETE FROM pieces WHERE hash NOT IN (SELECT piece FROM contents)")

    def take_in(self, other: Store) -> None:
        """Add another store's backups to these. Doing it again adds nothing."""
        self._db.rows("ATTACH ? AS other", other.path(FILE_NAME))
        with self._db.transaction():
            self._db.rows("INSERT INTO backups SELECT * FROM other.backups EXCEPT SELECT * FROM backups")
            for table in ("contents", "pieces"):
                self._db.rows(f"INSERT OR IGNORE INTO {table} SELECT * FROM other.{table}")

    def damaged(self, *, forget: bool) -> list[str]:
        """Read every backup, and list the paths that have one which cannot be brought back."""
        found: set[str] = set()
        for oid, group in groupby(self._select("WHERE oid != '' ORDER BY oid"), lambda backup: backup.oid):
            with suppress(DamagedError):
                if self.read(oid) is not None:
                    continue
            found.update(backup.path for backup in group)
            if forget:
                with self._db.transaction():
                    self._db.rows("DELETE FROM backups WHERE oid = ?", oid)
                    self._sweep()
        return sorted(found)
