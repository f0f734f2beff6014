"""A store that format 1 wrote, for a project at /srv/example/shop. Every later tm must open it whole.

The fixture is never written again: a new format gets one of its own.
"""

import tarfile
from pathlib import Path

import pytest

from support import read_tree

FIRST = {
    "check.sh": ("file", 0o755, b"grep -q good app\n"),
    "app": ("file", 0o644, b"good\r\n"),
    "private": ("folder", 0o700),
    "private/caf\udce9": ("file", 0o600, b"\0\xff"),
    "link": ("link", "app"),
    "empty": ("folder", 0o755),
}


@pytest.fixture
def old(project):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(project.tm_home, filter="data")
    project.tm("projects", "relink", "/srv/example/shop", code=0)
    return project


def test_its_save_points_notes_verdicts_and_sessions_are_all_there(old):
    assert old.json("fsck", code=0)["save_points"] == 4
    rows = [
        (row["id"], row["verdict"], row["note"], row["pinned"]) for row in old.json("timeline")["save_points"]
    ]
    assert rows == [
        ("sp-4", "PASS", "", False),
        ("sp-3", "FAIL", "", False),
        ("sp-2", "PASS", "a note", True),
        ("sp-1", None, "", False),
    ]
    shown = old.json("show", "3")
    assert (shown["cause"]["prompt"], shown["cause"]["command"]) == ("Break it", "echo bad > app")
    assert (shown["config"], shown["plain"]) == ({".env": ["KEY", "MODE"]}, {"MODE": "test"})
    assert (shown["git"]["tags"][0]["name"], Path(shown["run"]["log"]).is_file()) == ("v1.0", True)
    assert {entry["action"] for entry in old.json("log")["entries"]} == {"approval", "run", "restore"}
    assert old.json("stats")["tool_calls"] == {"Bash": 1}


def test_its_files_come_back_its_approval_holds_and_its_last_restore_can_be_undone(old):
    old.tm("undo", code=0)
    assert old.read("app") == "bad\n"
    old.tm("goto", "1", code=0)
    assert read_tree(old.root, skip=("timemachine.yml",)) == FIRST
    assert old.json("status")["approved"]
