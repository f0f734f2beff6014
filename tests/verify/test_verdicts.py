"""Every row of the verdict table, against the real sandbox."""

import sqlite3
import subprocess
import zlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.mark.parametrize(
    ("settings", "verdict", "code", "words"),
    [
        ({"command": "true"}, "PASS", 0, "passed"),
        ({"command": "exit 7"}, "FAIL", 1, "exited 7"),
        ({"command": "exit 255"}, "FAIL", 1, "exited 255"),
        ({"command": "exit 125"}, "INCOMPLETE", 2, "cannot be tested"),
        ({"command": "echo No space left on device ENOSPC; false"}, "FAIL", 1, "exited 1"),
        ({"command": "(exit 7) | tee log"}, "FAIL", 1, "exited 7"),
        ({"command": "yes | head -1 && exit 7"}, "FAIL", 1, "exited 7"),
        ({"command": "yes | head -1"}, "PASS", 0, "passed"),
        ({"command": "true", "setup": "false | cat"}, "INCOMPLETE", 2, "Setup exited 1"),
        ({"command": "no-such-program"}, "ERROR", 4, "not found"),
        ({"command": "./timemachine.yml"}, "ERROR", 4, "not executable"),
        ({"command": "kill -SEGV $$"}, "ERROR", 4, "SIGSEGV"),
        ({"command": "true", "setup": "exit 3"}, "INCOMPLETE", 2, "Setup exited 3"),
        ({"command": "true", "setup": "no-such-program"}, "INCOMPLETE", 2, "Setup exited 127"),
        ({"command": "sleep 60", "timeoutSeconds": 0.5}, "ERROR", 4, "in the command"),
        ({"command": "true", "setup": "sleep 60", "timeoutSeconds": 0.5}, "ERROR", 4, "in setup"),
        ({"command": "sleep 1", "setup": "sleep 1", "timeoutSeconds": 1.5}, "ERROR", 4, "No result"),
        ({"command": "false\ntrue"}, "FAIL", 1, "exited 1"),
        ({"command": "false && true\ntrue"}, "FAIL", 1, "exited 1"),
        (
            {"command": "if true; then\n cat <<E >f\nx\nE\nfi\ntrue &&\n test $(cat f) = x"},
            "PASS",
            0,
            "passed",
        ),
    ],
)
def test_the_outcome_of_a_run_gives_its_verdict(project, settings, verdict, code, words):
    project.init(**settings)
    run = project.json("verify", code=code)
    assert (run["id"], run["verdict"], run["network"]) == ("sp-1", verdict, "deny")
    assert (run["certified"], run["reused"]) == (True, False)
    assert words in run["reason"]
    assert run["next"]
    assert run["isolation"] != "host"
    assert Path(run["log"]).is_file()


def test_unchecked_is_never_shown_as_working(project):
    project.init("test ! -e broken")
    project.tm("verify", code=0)
    project.write("broken")
    assert project.json("status")["verdict"] is None
    project.save()
    assert [row["verdict"] for row in project.json("timeline")["save_points"]] == [None, "PASS"]
    project.init("false")
    assert {row["verdict"] for row in project.json("timeline")["save_points"]} == {None}
    assert project.tm("show", "good").code == 4


def test_a_gap_is_incomplete_until_it_is_excluded(project):
    project.write("data/big.bin", b"x" * (6 << 20))
    project.init("true")
    assert project.json("save")["gaps"][0]["path"] == "data/big.bin"
    assert "data/big.bin" in project.json("verify", "1", code=2)["reason"]
    project.init("true", capture={"exclude": ["data/"]})
    assert project.json("verify", "1", code=0)["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("damage", "verdict"),
    [
        (lambda file: file.write_bytes(zlib.compress(b"blob 6\0exit 0")), "ERROR"),
        (lambda file: file.write_bytes(file.read_bytes()[:10]), "ERROR"),
        (lambda file: file.write_bytes(b""), "ERROR"),
        (lambda file: file.unlink(), "INCOMPLETE"),
    ],
)
def test_damaged_or_absent_bytes_never_run(project, damage, verdict):
    project.write("check.sh", "exit 1")
    project.init()
    damage(project.object_file("exit 1"))
    assert project.json("verify", "1")["verdict"] == verdict


def test_a_record_that_names_other_files_is_an_error(project):
    project.init("test -e fixed")
    project.write("fixed")
    project.save()
    with sqlite3.connect(project.store / "tm.db") as db:
        (commit,) = db.execute("DELETE FROM save_points WHERE number = 2 RETURNING commit_id").fetchone()
        db.execute("UPDATE save_points SET commit_id = ?", (commit,))
    assert "damaged" in project.json("verify", "1", code=4)["reason"]


def test_a_fail_names_the_tests_or_shows_the_end_of_the_log(project):
    project.write(
        "test_a.py", "import unittest\nclass T(unittest.TestCase):\n  def test_sum(self): assert 0\n"
    )
    project.init("python3 -m unittest")
    assert "test_sum" in project.json("verify", code=1)["failing_tests"][0]
    project.init("echo the last words; false")
    assert "| the last words" in project.tm("verify", code=1).out


def test_where_nothing_has_passed_a_fail_names_what_was_withheld(project):
    project.write(".env", "DATABASE_URL=postgres://db/shop\n")
    project.write(".gitignore", "fixtures.db\n")
    project.write("fixtures.db")
    project.init("test -e ok")
    step = project.json("verify", code=1)["next"]
    assert all(words in step for words in ("DATABASE_URL", "fixtures.db"))
    assert "network" not in step
    project.write("ok")
    project.tm("verify", code=0)
    assert "DATABASE_URL" not in project.json("verify", "1", code=1)["next"]


def test_several_refs_exit_with_the_highest_code(project):
    project.write("check.sh", "exit 0")
    project.init()
    for script in ("exit 1", "exit 0"):
        project.write("check.sh", script)
        project.save()
    result = project.json("verify", "1", "2", "3", code=1)
    assert [(run["id"], run["verdict"]) for run in result["runs"]] == [
        ("sp-1", "PASS"),
        ("sp-2", "FAIL"),
        ("sp-3", "PASS"),
    ]


@pytest.mark.parametrize(
    ("source", "product", "rule", "start"),
    [
        ("a.src", "b.o", "$(firstword $(P)): a.src", "\\177ELF"),
        ("a.src", "build/a", "$(firstword $(P)): a.src", ""),
        ("a.src", "a.txt", "%.txt: %.src", ""),
        ("a.src", "a.txt", "Q = ${P} \\\n other\n$(Q): a.src", ""),
        ("a.src", "a.txt", "S := a.src\n$(S:.src=.txt): $(S)", ""),
        ("gen/a.src", "table", "table: gen/a.src", ""),
    ],
    ids=["compiled", "in an output folder", "pattern", "variable", "substitution", "generator in gen"],
)
def test_a_stale_product_that_git_does_not_ignore_is_built_again(project, source, product, rule, start):
    recipe = f"mkdir -p $(@D); printf '{start}' | cat - $< > $@"
    project.write("Makefile", f"P = {product}\ntest: $(P)\n\tgrep -aq fine $<\n{rule}\n\t{recipe}\n")
    project.write(source, "fine")
    subprocess.run(["make", "test"], cwd=project.root, check=True, capture_output=True)
    project.init("make test")
    project.write(source, "broken")
    assert [run["verdict"] for run in project.json("verify", "1", "now")["runs"]] == ["PASS", "FAIL"]


def test_a_program_that_make_cannot_find_is_no_fail(project):
    project.write("Makefile", "test:\n\tno-such-program tests\n")
    project.init("make test")
    assert project.json("verify", code=4)["cause"] == "not_runnable"


def test_ignored_build_output_is_to_be_built_and_not_saved(project):
    project.write(".gitignore", "dist\n")
    project.write("dist/app.js")
    project.init("test -e dist")
    step = project.json("verify", code=1)["next"]
    assert ("dist (build it" in step, "capture.include" in step) == (True, False)
