"""Restores and SQLite databases, with real SQLite in real processes."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest

from support import read_tree
from tm.capture import databases
from tm.model.errors import InterruptError, TmError
from tm.model.plan import RestoreKind
from tm.operations.searching import rescue
from tm.project.refs import Refs
from tm.project.saving import save
from tm.restore.apply import Applier
from tm.restore.restoring import restore
from tm.store import journal
from tm.verify.options import CheckOptions

SERVER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute(f"pragma journal_mode={sys.argv[2]}")
db.execute("create table if not exists t(x)")
for line in sys.stdin:
    db.execute("insert into t values(?)", (line.strip(),))
    print("committed", flush=True)
db.close()
"""


@contextmanager
def server(project, name="db", mode="wal", *, killed=False):
    """Yield a function that commits a row. A killed server leaves its rows in the -wal."""
    argv = [sys.executable, "-S", "-c", SERVER, project.root / name, mode]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def commit(row):
            print(row, file=process.stdin, flush=True)
            assert process.stdout.readline() == "committed\n"

        yield commit
        if killed:
            process.kill()


def add(project, row, name="db", *, killed=False):
    with server(project, name, killed=killed) as commit:
        commit(row)


def rows(project, name="db"):
    """Read a copy, because opening the database itself would fold its -wal in."""
    with tempfile.TemporaryDirectory() as folder:
        for part in project.root.glob(f"{name}*"):
            shutil.copy(part, folder)
        with closing(sqlite3.connect(Path(folder, Path(name).name))) as db:
            assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
            return "".join(row for (row,) in db.execute("select x from t"))


def parts(project):
    return {path: value for path, value in read_tree(project.root).items() if path.startswith("db")}


def left(result):
    return {row["path"]: row["reason"] for row in result["not_restored"]}


def goto(opened, *paths):
    return restore(opened, Refs(opened, "goto").resolve("1"), list(paths), RestoreKind.GOTO)


@pytest.fixture
def shop(project):
    project.configure()
    project.write("app", "first")
    project.commit()
    return project


@pytest.fixture
def tracked(shop):
    """A tracked database with ignored side files. Save point 1 has row b only in the -wal."""
    shop.write(".gitignore", "db-*\n")
    add(shop, "a")
    shop.commit()
    add(shop, "b", killed=True)
    shop.save()
    add(shop, "c")
    return shop


def test_an_ignored_database_is_not_touched_through_its_side_files(shop):
    shop.configure(capture={"backup": "none"})
    shop.write(".gitignore", "db\n")
    add(shop, "a", killed=True)
    shop.save()
    add(shop, "b")
    add(shop, "c", killed=True)
    assert shop.save() == "sp-1"
    shop.write("app", "second")
    before = parts(shop)
    assert list(left(shop.json("goto", "1", code=0))) == ["db"]
    shop.tm("goto", "1", "--", "db", code=4)
    shop.tm("goto", "1", "--", "db-wal", code=4)
    shop.tm("undo", code=0)
    assert (parts(shop), rows(shop)) == (before, "abc")


@pytest.mark.parametrize("deleted", [False, True])
def test_a_save_point_that_holds_only_a_wal_puts_none_back(shop, deleted):
    shop.write(".gitignore", "db\n")
    add(shop, "a", killed=True)
    shop.git("add", "db-wal", "db-shm")
    shop.save()
    add(shop, "b")
    if deleted:
        (shop.root / "db").unlink()
    before = parts(shop)
    assert "not saved whole" in left(shop.json("goto", "1", code=0))["db"]
    assert parts(shop) == before


@pytest.mark.parametrize("killed", [False, True])
def test_a_tracked_database_is_restored_and_undone_with_the_rows_in_its_wal(tracked, killed):
    add(tracked, "d", killed=killed)
    result = tracked.json("goto", "1", code=0)
    assert (rows(tracked), left(result)) == ("ab", {})
    assert "The database db was restored whole." in result["notes"]
    tracked.tm("undo", code=0)
    assert rows(tracked) == "abcd"


def test_going_to_a_commit_leaves_no_stale_side_file(tracked):
    add(tracked, "d", killed=True)
    tracked.tm("goto", "git:HEAD", code=0)
    assert (list(parts(tracked)), rows(tracked)) == (["db"], "a")
    tracked.tm("undo", code=0)
    assert rows(tracked) == "abcd"


def test_a_deleted_database_comes_back_past_the_wal_that_it_left(tracked):
    add(tracked, "d", killed=True)
    (tracked.root / "db").unlink()
    tracked.tm("goto", "1", code=0)
    assert rows(tracked) == "ab"


@pytest.mark.parametrize("name", ["data/db", "data/db-wal", "data/db-shm"])
def test_an_untracked_database_is_restored_only_when_a_part_is_named(shop, name):
    (shop.root / "data").mkdir()
    add(shop, "a", "data/db")
    shop.save()
    add(shop, "b", "data/db", killed=True)
    assert "only when named" in left(shop.json("goto", "1", code=0))["data/db"]
    shop.tm("goto", "1", "--", "data", code=4)
    assert rows(shop, "data/db") == "ab"
    shop.tm("goto", "1", "--", name, code=0)
    assert (os.listdir(shop.root / "data"), rows(shop, "data/db")) == (["db"], "a")
    shop.tm("undo", code=0)
    assert rows(shop, "data/db") == "ab"


def test_an_untracked_database_is_neither_deleted_nor_added_unless_named(shop):
    shop.save()
    add(shop, "a", killed=True)
    assert shop.json("goto", "1", code=0)["deleted"] == []
    shop.tm("goto", "1", "--", "db", code=0)
    assert parts(shop) == {}
    assert list(left(shop.json("goto", "2", code=0))) == ["db"]
    assert parts(shop) == {}
    shop.tm("undo", code=0)
    assert rows(shop) == "a"


def test_a_database_over_the_size_limit_keeps_all_its_parts(shop):
    shop.configure(capture={"maxFileMB": 1, "backup": "none"})
    add(shop, "a", killed=True)
    shop.save()
    add(shop, "b" * (2 << 20))
    before = parts(shop)
    assert "has no backup" in left(shop.json("goto", "1", "--", "db", code=4))["db"]
    assert parts(shop) == before


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_an_open_database_is_left_alone_even_when_tracked_and_named(tracked, mode):
    tracked.write("app", "second")
    with server(tracked, mode=mode) as commit:
        commit("d")
        assert "has this database open" in left(tracked.json("goto", "1", code=4))["db"]
        tracked.tm("goto", "1", "--", "db", code=4)
        commit("e")
    assert (tracked.read("app"), rows(tracked)) == ("first", "abcde")


@pytest.mark.parametrize(("mode", "leases"), [("wal", False), ("delete", True)])
def test_a_process_that_cannot_be_listed_is_known_by_its_lock_or_a_lease(shop, monkeypatch, mode, leases):
    if leases and sys.platform != "linux":
        pytest.skip("only Linux has leases")
    if not leases:
        monkeypatch.setattr(databases, "_lease", lambda _: True)
    with server(shop, mode=mode) as commit:
        commit("a")
        assert databases.is_open(str(shop.root / "db"), listed=set())
    assert not databases.is_open(str(shop.root / "db"), listed=set())


def test_a_database_opened_after_planning_is_left_alone(tracked, opened, monkeypatch):
    begin, connections = journal.begin, []

    def open_then_begin(*args):
        connections.append(sqlite3.connect(tracked.root / "db"))
        return begin(*args)

    monkeypatch.setattr(journal, "begin", open_then_begin)
    result = goto(opened)
    connections[0].close()
    assert (result.failed, result.written, rows(tracked)) == (True, [], "abc")
    assert [row.path for row in result.not_restored if "open" in row.reason] == ["db"]


def interrupt(opened, method, *paths):
    with mock.patch.object(Applier, method, side_effect=KeyboardInterrupt), pytest.raises(InterruptError):
        goto(opened, *paths)


def test_a_restore_stopped_between_two_parts_is_finished_and_undone(tracked, opened):
    add(tracked, "d", killed=True)
    interrupt(opened, "_move_in")
    assert rows(tracked) == "abc"
    assert "Finished" in tracked.tm("timeline").text
    assert rows(tracked) == "ab"
    tracked.tm("undo", code=0)
    assert rows(tracked) == "abcd"


def test_finishing_a_restore_leaves_a_database_that_was_opened_since(tracked, opened):
    interrupt(opened, "commit")
    with server(tracked) as commit:
        commit("d")
        assert "has this database open" in tracked.tm("timeline").text
    assert rows(tracked) == "abcd"


def test_a_restore_that_format_1_left_is_finished_without_its_untracked_database(shop, opened):
    odd = os.fsdecode(b"caf\xe9" if sys.platform == "linux" else b"cafe")
    shop.write(odd, "first")
    add(shop, "a", killed=True)
    save(opened, "manual")
    add(shop, "b")
    shop.write(odd, "second")
    interrupt(opened, "commit", odd, "db")
    plan = json.dumps([[{}, [], {odd + "x": "left alone: some sentence"}, "0123456789ab"], {}])
    opened.store.db.rows("UPDATE restores SET plan = ?, paths = '[]'", plan)
    assert "db: left alone: a database that git does not track" in shop.tm("timeline").text
    assert (shop.read(odd), rows(shop)) == ("first", "ab")


def test_reading_a_database_makes_no_save_point_and_lookalikes_are_ordinary_files(shop):
    add(shop, "a")
    shop.steps({"travel": "x", "travel-journal": "", "notes-wal": "y"})
    with closing(sqlite3.connect(shop.root / "db")) as db:
        db.execute("select * from t").fetchall()
        assert shop.save() == "sp-1"
    shop.steps({"travel-journal": None, "notes-wal": None})
    assert shop.json("goto", "1", code=0)["written"] == ["notes-wal", "travel-journal"]


@pytest.fixture
def broken(shop, sandbox):
    """A project whose check fails because of a row, which is only in the -wal."""
    shop.write("check.sh", "! cat db* | grep -q poison\n")
    add(shop, "a")
    shop.init()
    shop.tm("verify", code=0)
    add(shop, "poison", killed=True)
    return shop


def test_a_rescue_offers_a_database_only_if_it_can_restore_it(broken):
    result = broken.json("rescue", "--apply", code=1)
    assert (result["reverted"], "-- db" in result["next"], rows(broken)) == ([], True, "apoison")
    broken.git("add", "db")
    result = broken.json("rescue", "--apply", code=0)
    assert ([hunk["path"] for hunk in result["reverted"]], rows(broken)) == (["db"], "a")


def test_a_rescue_is_not_applied_once_its_database_is_open(broken, opened):
    broken.git("add", "db")
    found = rescue.rescue(opened, CheckOptions())
    with open(broken.root / "db", "rb"), pytest.raises(TmError, match="Nothing was applied"):
        rescue.apply(opened, found)
    assert rows(broken) == "apoison"
