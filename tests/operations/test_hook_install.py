import json
import shutil
import subprocess

import pytest

import support
from agent import recorded
from support import Project

FILES = {
    "claude-code": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/hooks.json",) * 2,
    "gemini": (".gemini/settings.json",) * 2,
    "cursor": (".cursor/hooks.json",) * 2,
}


@pytest.mark.parametrize("agent", FILES)
def test_twice_in_and_once_out_beside_other_hooks_and_through_a_link(project, agent):
    theirs = (
        {"command": "notify me"}
        if agent == "cursor"
        else {"hooks": [{"type": "command", "command": "notify me; tm hook run codex"}]}
    )
    event = {"gemini": "AfterAgent", "cursor": "stop"}.get(agent, "Stop")
    original = (
        json.dumps({"version": 1, "theme": "é", "hooks": {event: [theirs]}}, indent=4, ensure_ascii=False)
        + "\n"
    )
    (real := project.home / "dotfiles.json").write_text(original)
    real.chmod(0o600)
    (link := project.home / FILES[agent][0]).parent.mkdir()
    link.symlink_to(real)
    assert [project.json("hook install", code=0)["hooks"][0]["changed"] for _ in range(2)] == [True, False]
    entries = json.loads(link.read_text())["hooks"][event]
    assert (len(entries), entries[0]) == (2, theirs)
    project.tm("hook", "uninstall", code=0)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, original, 0o600)


@pytest.mark.parametrize(
    "text", ['{"a": 1,}', '{"a": 1, "a": 2}', '{"hooks": []x', '{"hooks": {"Stop": 3}}', "[]"]
)
def test_settings_that_are_not_clear_json_are_left_alone(project, text):
    (file := project.home / ".claude/settings.json").parent.mkdir()
    file.write_text(text)
    assert "left alone" in project.json("hook install", "--agent", "claude-code", code=4)["error"]
    assert file.read_text() == text


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_installed_command_runs_from_a_path_with_spaces_and_is_harmless_once_tm_is_gone(
    tmp_path, monkeypatch, scope
):
    project = Project(tmp_path.resolve() / "it's my $home")
    (project.base / "my env/bin").mkdir(parents=True)
    monkeypatch.setattr(support, "TM", program := shutil.copy(support.TM, project.base / "my env/bin"))
    project.init("true")
    project.tm("hook", "install", "--agent", "gemini", "--scope", scope, code=0)
    text = ((project.home if scope == "user" else project.root) / FILES["gemini"][0]).read_text()
    assert scope == "user" or str(tmp_path) not in text
    (hook,) = json.loads(text)["hooks"]["BeforeAgent"][0]["hooks"]
    assert hook["timeout"] == 60_000

    def status():
        result = project.json("hook status", "--agent", "gemini")
        return result["agents"][0], result["problems"]

    def fire():
        payload = json.dumps(next(recorded(project, "gemini", 2, 2)))
        done = subprocess.run(
            hook["command"], shell=True, input=payload, text=True, env=project.env, capture_output=True
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

    assert (status()[0]["installed"], status()[0]["seen_firing"], "trust" in status()[0]["needs"]) == (
        True,
        False,
        True,
    )
    fire()
    assert (status()[0]["seen_firing"], status()[1]) == (True, [])
    monkeypatch.undo()
    shutil.move(program, project.base / "removed")
    fire()
    assert "is gone" in project.tm("status").out
