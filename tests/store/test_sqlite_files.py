"""Telling which tables of a project's database have lost their rows."""

import sqlite3
from contextlib import closing

import pytest

from tm.store import sqlite_files

FILL = """
CREATE TABLE u (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
INSERT INTO u SELECT i, 'user ' || i FROM n;
CREATE TABLE cache (key TEXT PRIMARY KEY, value);
INSERT INTO cache SELECT name, CAST(x'ff' AS TEXT) FROM u;
"""


@pytest.mark.parametrize("rows", [100, 5000])
@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ("DELETE FROM u WHERE id < (SELECT max(id) FROM u)", ["u"]),
        ("DELETE FROM u WHERE id % 5", ["u"]),
        ("DELETE FROM u; INSERT INTO u (name) SELECT 'seed' FROM cache", ["u"]),
        ("CREATE TABLE tags AS SELECT id, 'tag ' || id AS name FROM u; DROP TABLE u", ["u"]),
        ("ALTER TABLE u RENAME TO users; DELETE FROM users WHERE id > 10", ["u"]),
        ("DELETE FROM u WHERE id % 2", []),
        ("ALTER TABLE u RENAME TO users; ALTER TABLE users RENAME name TO login", []),
        ("CREATE TABLE new AS SELECT name, 1 FROM u; DROP TABLE u; ALTER TABLE new RENAME TO u", []),
        ("REPLACE INTO cache SELECT name, 2 FROM u; VACUUM", []),
    ],
)
def test_a_table_has_shrunk_when_under_a_quarter_of_its_rows_are_left(tmp_path, rows, script, lost):
    path, scratch = str(tmp_path / "dev.db"), str(tmp_path / "scratch")
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.executescript(FILL.format(rows))
        before = sqlite_files.survey(path, scratch)
        db.executescript(script)
    assert sqlite_files.shrunk_tables(path, before, scratch) == lost
