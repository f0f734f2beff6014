"""Join two stores of one project: the one from before a move, and the one begun after it."""

import re
import shutil
from pathlib import Path
from typing import Any

from tm.store import age_layers, backups, consent, fingerprints, packing, save_points, state
from tm.store.backups import Backups
from tm.store.store import Store

Row = dict[str, Any]
_POINT_COLUMNS = ("before", "after", "turn_began", "saved_first")
_NAMING_POINTS = ("label", "summary", "target")


def append(old: Store, new: Store) -> None:
    """Add all that `new` holds to `old`, under later numbers. Doing it again adds nothing."""
    points = save_points.newest_first(new, proposed=True)
    packing.pack(new, points, into=old)
    for log in Path(new.path("logs")).iterdir():
        shutil.copy2(log, old.path("logs"))
    if backups.exist(new):
        with Backups(old) as kept:
            kept.take_in(new)
    with old.db.transaction():
        fingerprints.copy(new, into=old)
        if state.APPENDED.get(old) == (mark := [point.commit for point in points[:1]]):
            return
        state.APPENDED.put(old, mark)
        state.ONCE_IGNORED.put(old, [*(state.ONCE_IGNORED.get(old)), *(state.ONCE_IGNORED.get(new))])
        if consent.SECRET_BACKUPS.get(new):
            consent.SECRET_BACKUPS.put(old, True)
        had = dict(old.db.rows("SELECT commit_id, number FROM save_points"))
        shift = {table: _last(old, table) for table in ("save_points", "sessions", "restores")}
        shared = {point.number: had[point.commit] for point in points if point.commit in had}

        def renumber(number: int) -> int:
            return int(shared.get(number, number + shift["save_points"]))

        def copy(table: str, row: Row, **changed: Any) -> None:
            for column in row.keys() & _POINT_COLUMNS:
                row[column] = row[column] and renumber(row[column])
            for column in row.keys() & _NAMING_POINTS:
                row[column] = re.sub(r"\bsp-(\d+)", lambda old: f"sp-{renumber(int(old[1]))}", row[column])
            if row.get("session", 0) > 0:
                row["session"] += shift["sessions"]
            old.db.insert(table, **row | changed)

        for row in _rows(new, "save_points"):
            if row["number"] not in shared:
                copy("save_points", row, number=renumber(row["number"]))
        for point in points:
            if ages := age_layers.seen_later(point).get(new):
                age_layers.seen_later(point).put(old, ages)
        for row in _rows(new, "sessions"):
            # An agent's session that went on across the move continues in its later part.
            old.db.rows("UPDATE sessions SET id = id || ' ' || number, ended = 1 WHERE id = ?", row["id"])
            told = row["restores_told"] + shift["restores"]
            copy("sessions", row, number=row["number"] + shift["sessions"], restores_told=told)
        for row in _rows(new, "restores"):
            copy("restores", row, number=row["number"] + shift["restores"])
        for table in ("events", "calls"):
            for row in _rows(new, table):
                copy(table, row)
        for row in _rows(new, "usage"):
            if not old.db.value("SELECT 1 FROM usage WHERE message = ?", row["message"]):
                copy("usage", row)
        for table in ("test_ids", "flaky_tests"):
            for row in _rows(new, table):
                old.db.rows(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", *row.values())
        for table in ("audit", "runs"):
            for row in _rows(new, table):
                copy(table, row, number=None)


def _last(store: Store, table: str) -> int:
    """The highest number ever given, whether or not its row is still there."""
    return int(store.db.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)


def _rows(store: Store, table: str) -> list[Row]:
    columns = [name for _, name, *_ in store.db.rows(f"PRAGMA table_info({table})")]
    return [dict(zip(columns, row, strict=True)) for row in store.db.rows(f"SELECT * FROM {table}")]
