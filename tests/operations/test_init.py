import json
import os
import pty
import shutil

import pytest
import yaml

from support import Project

pytestmark = pytest.mark.usefixtures("sandbox")


def test_init_guesses_shows_and_makes_the_first_save_point(project):
    project.write("Makefile", "test:\n\ttrue\n")
    shown = project.tm("init", "--yes", code=0).out
    written = yaml.safe_load(project.read("timemachine.yml"))["verify"]
    assert (written["command"], written["network"]) == ("make test", "deny")
    assert "make test" in shown
    assert [row["id"] for row in project.json("timeline")["save_points"]] == ["sp-1"]
    assert project.json("verify", code=0)["verdict"] == "PASS"
    assert [entry["action"] for entry in project.json("log")["entries"]] == ["run", "approval"]


def test_without_a_terminal_nothing_is_approved_or_run(project):
    project.configure(f"touch {project.base}/ran", network="allow", sandbox="none")
    before = project.read("timemachine.yml")
    assert project.json("init", stdin="y\n")["approved"] is False
    assert project.json("init", "--yes", "--no-approve")["approved"] is False
    assert project.json("approve", code=3)["approved"] is False
    assert project.json("verify", code=3)["verdict"] == "BLOCKED"
    assert project.json("find-good", code=3)["found"] is None
    assert not (project.base / "ran").exists()
    assert project.read("timemachine.yml") == before


@pytest.mark.parametrize(("typed", "approved", "verdict"), [("y\ny\n", True, "PASS"), ("n\n", False, None)])
def test_in_a_terminal_init_asks_and_offers_to_run_the_check(project, typed, approved, verdict):
    project.configure("true")
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    project.start("init", stdin=theirs, stderr=theirs).communicate(timeout=60)
    os.close(ours)
    os.close(theirs)
    status = project.json("status")
    assert (status["approved"], status["verdict"]) == (approved, verdict)


def test_an_empty_check_is_never_approved(project):
    assert project.json("init", "--yes")["approved"] is False
    assert "no check command" in project.json("verify", code=3)["reason"]
    assert project.save() == "sp-1"


def test_a_changed_check_is_shown_old_against_new(project):
    project.init("true")
    project.configure("false")
    assert "changed" in project.json("verify", code=3)["reason"]
    shown = project.tm("approve", "--yes", code=0).out
    assert '- verify.command: "true"' in shown
    assert '+ verify.command: "false"' in shown
    assert project.json("verify", "1", code=1)["verdict"] == "FAIL"


@pytest.mark.parametrize("edit", ["capture: {exclude: ['*']}\n", "verify: [", None])
def test_saves_continue_under_the_approved_settings(project, edit):
    project.init("true")
    project.write("timemachine.yml", edit) if edit else (project.root / "timemachine.yml").unlink()
    project.write("work.txt", "new")
    assert project.json("show", project.save(), "work.txt")["paths"][0]["reason"] == "saved"
    assert project.tm("verify").code == (64 if edit == "verify: [" else 3)


def test_an_approved_file_copied_to_another_project_is_not_approved_there(project):
    project.init("true")
    other = Project(project.base, "other")
    shutil.copy(project.root / "timemachine.yml", other.root)
    assert other.json("verify", code=3)["verdict"] == "BLOCKED"


def test_commands_work_from_a_subfolder_and_from_elsewhere(project):
    project.write("src/a.txt")
    project.init("test -f src/a.txt")
    assert project.json("verify", cwd=project.root / "src")["verdict"] == "PASS"
    assert project.json("status", "-C", project.root, cwd="/")["approved"]
    assert json.loads(project.tm("-C", project.root, "status", "--json", cwd="/").out)["approved"]


def test_errors_have_their_exit_codes_and_are_json_when_asked(project):
    assert project.json("status", code=0)["initialized"] is False
    assert "error" in project.json("save", code=64)
    assert project.json("verify", code=3)["verdict"] == "BLOCKED"
    project.init("true")
    for args in (["verify", "sp-9"], ["verify", "banana"], ["verify", "--nope"], ["show", "-C", "absent"]):
        assert "error" in project.json(*args, code=64)
    project.write("timemachine.yml", "verify:\n  comand: x\n")
    assert "line 2" in project.json("status", code=64)["error"]


def test_names_notes_and_logs_are_printed_as_text(project):
    project.write("check.sh", r"printf '[red]x\033]0;title\007\033[2J\n'; exit 1")
    project.init()
    project.write("[bold]\x1b[2Jname")
    project.save("[blink]note\x1b[31m")
    shown = "".join(project.tm(command).text for command in ("timeline", "show", "verify", "find-good"))
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[blink]note", "[bold]\\x1b[2Jname", "[red]x"))


def test_the_demo_finds_the_last_good_version_and_leaves_nothing(project):
    (project.base / "tmp").mkdir()
    shown = project.tm("demo", env={"TMPDIR": str(project.base / "tmp")}, code=0).out
    assert "sp-3 is the newest version that works" in shown
    assert all(words in shown for words in ("now fails its check", "sp-4 broke it", "Restored sp-7"))
    assert not project.tm_home.exists()
    assert os.listdir(project.base / "tmp") == []
