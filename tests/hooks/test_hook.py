"""The hook never breaks the agent, and stores no secret."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent import Claude
from support import without_privileges

START = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})


def test_it_does_nothing_in_a_project_that_was_never_approved(project):
    project.configure()
    assert Claude(project).prompt("Hello") == {}
    assert not project.tm_home.exists()
    project.tm("init", "--no-approve", code=0)
    Claude(project).shell("touch file")
    assert project.json("timeline")["save_points"] == project.json("sessions list")["sessions"] == []


@pytest.mark.parametrize(
    ("args", "payload"),
    [(["claude-code"], "{not json"), (["claude-code"], "[]"), (["codex", "--nope"], START), ([], START)],
)
def test_bad_input_exits_0_in_silence_and_shows_in_status(project, args, payload):
    project.init("true")
    assert project.tm("hook", "run", *args, stdin=payload, code=0).text == ""
    assert "A hook failed" in project.tm("status").out


@pytest.mark.parametrize(("payload", "sessions"), [(START, 1), ("", 0)])
def test_stdin_left_open_does_not_hold_it(project, payload, sessions):
    project.init("true")
    with project.start("hook", "run", "claude-code", stdin=subprocess.PIPE) as hook:
        hook.stdin.write(payload.encode())
        hook.stdin.flush()
        assert hook.wait(30) == 0
    assert len(project.json("sessions list")["sessions"]) == sessions


def test_a_read_only_store_exits_0_and_shows_in_status(project):
    project.init("true")
    subprocess.run(["chmod", "-R", "a-w", project.tm_home], check=True)
    assert project.tm("hook", "run", "claude-code", stdin=START, code=0, **without_privileges()).text == ""
    subprocess.run(["chmod", "-R", "u+w", project.tm_home], check=True)
    assert "A hook failed" in project.tm("status").out


def test_hooks_at_once_lose_no_event(project):
    project.init("true")
    claude = Claude(project)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: claude.shell(f"touch file-{number}"), range(6)))
    calls = project.json("sessions show")["events"]
    assert sorted((line["title"], line["state"]) for line in calls) == [
        (f"Bash: touch file-{n}", "done") for n in range(6)
    ]
    assert project.json("hook status")["problems"] == []


def test_no_secret_is_stored_and_large_output_is_clipped(project):
    project.write(".env", "API_KEY=decoy-from-dotenv\n")
    project.init("true")
    project.env["CLOUD_TOKEN"] = "decoy-from-environment"
    claude = Claude(project)
    claude.prompt("Use decoy-from-dotenv, decoy-from-environment and https://me:decoy-in-url@example.com")
    claude.prompt("Put decoy-appended in the file")
    claude.shell("echo password=decoy-assigned; echo 'Authorization: Bearer decoy-bearer-1'")
    claude.shell("echo OTHER=decoy-appended >> .env; echo SHORT=d3c >> .env")
    claude.shell("cat .env | rev")
    claude.end(claude.begin("Write", file_path=f"{project.root}/.env.local", content="NEW=decoy-written"))
    claude.end(
        claude.begin("Read", file_path=f"{project.home}/.ssh/id_rsa"), {"file": {"content": "decoy-key"}}
    )
    claude.end(
        claude.begin("apply_patch", command="*** Begin Patch\n*** Add File: .env.test\n+A=decoy-patched\n")
    )
    claude.end(claude.begin("mcp__db__query", options={"api_key": "decoy-in-json"}), "rows\n" * 400_000)
    stored = project.stored_bytes()
    assert b"mcp__db__query" in stored
    assert [word for word in (b"decoy-", b"-yoced", b"=d3c") if word in stored] == []
    assert (project.store / "tm.db").stat().st_size < 300_000


def test_sessions_can_be_named_deleted_and_thinned(project):
    project.init("true")
    for name in ("first-session", "second-session", "third-session"):
        project.write("file", name)
        Claude(project, name).prompt(f"private words of {name}")
    assert project.json("show", "ev-1")["id"] == "sp-4"
    assert project.json("show", "ev-1", "--session", "first")["id"] == "sp-2"
    project.tm("show", "ev-9", code=64)
    project.tm("sessions", "delete", "2", code=0)
    assert b"words of second" not in project.stored_bytes()
    (project.tm_home / "config.toml").write_text("[gc]\nkeepSessions = 1\n")
    project.tm("gc", code=0)
    assert [each["id"] for each in project.json("sessions list")["sessions"]] == ["third-session"]
    assert len(project.json("timeline")["save_points"]) == 4
