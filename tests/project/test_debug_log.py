"""`--verbose` and TM_LOG."""

from agent import Claude


def test_the_log_says_why_a_setup_was_not_reused(project, sandbox):
    project.write("packages", "one")
    project.init("test ! -e broken", setup="cp packages installed")
    project.steps({"broken": ""}, {"packages": "two"})
    result = project.tm("find-good", "--jobs", "1", "--verbose", "--json", code=0)
    assert result.json["found"] == "sp-1"
    assert "is not reused: setup read packages, which has changed" in result.err
    assert "tm.verify" not in project.tm("find-good").text


def test_a_hook_logs_to_a_file_and_keeps_the_traceback_of_its_failure(project):
    project.init()
    project.env["TM_LOG"] = "1"
    Claude(project).prompt("password=hunter2-dummy")
    assert project.tm("hook", "run", "claude-code", stdin="not JSON", code=0).text == ""
    log = (project.tm_home / "tm.log").read_text()
    assert "claude-code sent prompt" in log and "Traceback" in log and "hunter2" not in log
    del project.env["TM_LOG"]
    (problem,) = project.json("hook status")["problems"]
    assert str(project.store / "hook-failure") in problem
    assert "Traceback (most recent call last)" in (project.store / "hook-failure").read_text()


def test_tm_log_names_a_file_or_means_stderr(project):
    project.configure()
    assert project.tm("save", env={"TM_LOG": str(project.base / "debug.log")}, code=0).err == ""
    assert "saved sp-1" in (project.base / "debug.log").read_text()
    assert "nothing changed since sp-1" in project.tm("save", env={"TM_LOG": "debug"}, code=0).err
    project.tm("save", env={"TM_LOG": "/no/such/folder/log"}, code=0)
