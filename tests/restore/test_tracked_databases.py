"""A database that git tracks, through goto, undo and recover."""

import sqlite3
from contextlib import closing

import pytest

from databases import rows, sql


@pytest.fixture
def tracked(project):
    sql(project, "PRAGMA journal_mode = wal; CREATE TABLE orders (x); INSERT INTO orders VALUES (1)")
    project.write(".gitignore", "*.db-*\n")
    project.configure()
    project.commit()
    return project


def test_an_undo_that_must_wait_for_a_database_changes_nothing_and_works_later(tracked):
    tracked.save()
    sql(tracked, "INSERT INTO orders VALUES (2)")
    tracked.write("new")
    tracked.tm("goto", "1", code=0)
    with closing(sqlite3.connect(tracked.root / "dev.db")) as server:
        server.execute("SELECT * FROM orders").fetchall()
        assert "Nothing was undone" in tracked.tm("undo", code=4).err
    tracked.tm("undo", code=0)
    assert (rows(tracked), tracked.read("new")) == ([1, 2], "")


@pytest.mark.parametrize("ref", ["1", "git:HEAD~1"])
def test_a_database_that_was_removed_from_git_comes_back(tracked, ref):
    tracked.save()
    tracked.git("rm", "-q", "dev.db")
    tracked.commit()
    tracked.tm("goto", ref, code=0)
    assert rows(tracked) == [1]


def test_a_recovered_branch_has_the_rows_that_were_only_in_the_wal(tracked):
    with closing(sqlite3.connect(tracked.root / "dev.db")) as server:
        server.executescript("INSERT INTO orders VALUES (2)")
        tracked.save()
    tracked.tm("recover", "1", code=0)
    tracked.git("worktree", "add", "-q", tracked.base / "recovered", "tm/recover/sp-1")
    assert rows(tracked, tracked.base / "recovered/dev.db") == [1, 2]
