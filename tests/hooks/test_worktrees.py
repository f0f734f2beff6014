"""A linked worktree is saved, checked and told of by itself, with no set-up."""

import shutil
import subprocess
import time

import pytest

from agent import Claude, settle
from support import wait_for
from tm.operations.upkeep.worktrees import Worktree, drop_removed_worktrees, worktrees_of
from tm.stacks import profiles

pytestmark = pytest.mark.usefixtures("sandbox")
BREAK = "echo 'exit 1' > check.sh"
NESTED, SIBLING = ".claude/worktrees/b", "../side by side"


@pytest.fixture
def main(project):
    """An approved project whose timemachine.yml is not committed."""
    project.write("check.sh", "exit 0\n")
    project.commit()
    project.init()
    project.env["CLAUDE_PROJECT_DIR"] = str(project.root)
    return project


def add(project, where=SIBLING):
    project.git("worktree", "add", "-q", "--detach", where)
    return (project.root / where).resolve()


def labels(project, folder):
    return [row["label"] for row in project.json("timeline", "-C", folder)["save_points"]]


def verdict(project, folder):
    return project.json("verify", "-C", folder).get("verdict")


def turn(claude, *commands, prompt="Tidy up"):
    claude.prompt(prompt)
    for command in commands:
        claude.shell(command)
    return claude.stop()


@pytest.mark.parametrize("where", [NESTED, SIBLING])
def test_the_first_turns_break_is_told_with_its_step_and_main_is_left_alone(main, where):
    worktree = add(main, where)
    told = turn(Claude(main, cwd=worktree), "touch notes", BREAK, "touch more")["reason"]
    assert "now fails its check" in told
    assert f"sp-3, from Bash: {BREAK}" in told
    assert labels(main, main.root) == [""]
    assert main.json("sessions list")["sessions"] == []


def test_a_worktree_entered_in_mid_session_has_the_prompt_and_every_step(main):
    claude = Claude(main)
    claude.prompt("Work apart")
    call = claude.begin("EnterWorktree", name="b")
    claude.cwd = add(main, NESTED)
    claude.end(call)
    for command in ("echo precious > new.txt", "rm new.txt", BREAK):
        claude.shell(command)
    assert "now fails its check" in claude.stop()["reason"]
    cause = main.json("bisect", cwd=claude.cwd, code=0)["cause"]
    assert (cause["prompt"], cause["command"]) == ("Work apart", BREAK)
    assert "Bash: echo precious > new.txt" in labels(main, claude.cwd)
    assert main.json("sessions show")["events"][1]["state"] == "done"


@pytest.mark.parametrize(
    "command",
    [
        f"cd '{SIBLING}' && {BREAK}",
        "git -C ../side\\ by\\ side rm -q check.sh",
        'W="$PWD/../side by side"; cd .. && rm "$W/check.sh"',
        f"git worktree add -q fresh && cd fresh && {BREAK}",
    ],
)
def test_a_command_that_reaches_in_from_the_main_checkout_is_named(main, command):
    worktree = main.root / "fresh" if "fresh" in command else add(main)
    assert str(worktree) in turn(Claude(main), command)["reason"]
    cause = main.json("bisect", "-C", worktree, code=0)["cause"]
    assert (cause["prompt"], cause["command"]) == ("Tidy up", command)


def test_a_turn_that_breaks_both_hears_of_both_also_from_a_subagents_edit(main):
    worktree, claude = add(main), Claude(main)
    claude.prompt("Both")
    claude.shell(BREAK)
    call = {"tool_name": "Write", "tool_input": {"file_path": f"{worktree}/check.sh"}, "tool_use_id": "w"}
    claude.send("PreToolUse", agent_id="helper", **call)
    (worktree / "check.sh").write_text("exit 1\n")
    claude.send("PostToolUse", agent_id="helper", **call)
    told = claude.stop()["reason"]
    assert told.count("now fails its check") == 2
    assert "from Write: check.sh" in told


def test_a_worktree_that_no_call_named_is_saved_when_the_turn_ends(main):
    worktree = add(main)
    main.write("fan-out.sh", f"echo precious > '{worktree}/new.txt'")
    turn(Claude(main), "sh fan-out.sh")
    settle(main)
    assert main.json("show", "latest", "new.txt", "-C", worktree)["paths"][0]["reason"] == "saved"


@pytest.mark.parametrize("where", [f"shop/{NESTED}", "../apart"])
def test_a_project_in_a_subfolder_of_the_repository(project, where):
    project.write("shop/check.sh", "exit 0\n")
    project.commit()
    repository, project.root = project.root, project.root / "shop"
    project.init()
    project.git("worktree", "add", "-q", "--detach", where, cwd=repository)
    worktree = (repository / where / "shop").resolve()
    assert "now fails" in turn(Claude(project, cwd=worktree), BREAK)["reason"]
    assert project.json("status", cwd=worktree)["root"] == str(worktree)
    assert verdict(project, project.root) == "PASS"


def test_the_approval_follows_the_main_checkout_while_the_settings_are_the_same(project):
    project.configure("true")
    project.commit()
    worktree = add(project)
    project.tm("save", "-C", worktree, code=0)
    assert verdict(project, worktree) == "BLOCKED"
    project.json("init", "--yes")
    assert verdict(project, worktree) == "PASS"
    project.init("false")
    claude = Claude(project, cwd=worktree)
    assert "differs from the one approved" in claude.prompt("One")["systemMessage"]
    assert turn(claude, "touch file") == {}
    assert labels(project, worktree)[0] == "Bash: touch file"
    assert verdict(project, worktree) == "BLOCKED"
    (worktree / "timemachine.yml").unlink()
    project.configure("exit 0 # not approved")
    assert verdict(project, worktree) == "FAIL"
    assert project.json("init", "-C", worktree)["created"] is False


def test_a_forged_git_file_a_submodule_and_a_folder_in_a_worktrees_place_inherit_nothing(main):
    worktree, forged = add(main), main.base / "forged"
    assert verdict(main, worktree) == "PASS"
    shutil.copytree(worktree, forged)
    del main.env["CLAUDE_PROJECT_DIR"]
    assert turn(Claude(main, cwd=forged), "touch file") == {}
    assert len(main.json("projects")["projects"]) == 2
    main.git("worktree", "remove", worktree)
    shutil.copytree(forged, worktree)
    main.git("submodule", "add", main.root, "part")
    for folder in (forged, worktree, main.root / "part"):
        shutil.copy(main.root / "timemachine.yml", folder)
        assert verdict(main, folder) == "BLOCKED"


def test_a_worktree_moved_by_hand_is_said_to_be_unsaved(main):
    moved = add(main, NESTED).rename(main.root / "moved")
    claude = Claude(main, cwd=moved)
    assert "git worktree repair" in claude.prompt("One")["systemMessage"]
    assert claude.prompt("Two") == {}


def test_a_new_worktree_at_an_old_path_is_not_blamed_for_what_it_began_with(main):
    worktree = add(main)
    assert turn(Claude(main, "first", worktree), "touch file") == {}
    settle(main)
    main.git("worktree", "remove", "--force", worktree)
    main.write("check.sh", "exit 1\n")
    main.git("commit", "-qam", "Red")
    claude = Claude(main, "second", add(main))
    assert turn(claude, "touch other") == {}
    assert "reason" not in turn(claude, "echo 'exit 0' > check.sh")
    assert "now fails" in turn(claude, BREAK)["reason"]
    assert "Bash: touch file" in labels(main, worktree)


def test_history_outlives_removal_even_during_a_check_and_before_the_session_ends(main):
    main.init("sleep 1; sh check.sh")
    (main.tm_home / "config.toml").write_text("[hooks]\nwaitSeconds = 0\n")
    worktree = add(main, NESTED)
    claude = Claude(main, cwd=worktree)
    turn(claude, "echo precious > new.txt")
    main.git("worktree", "remove", "--force", worktree)
    claude.send("SessionEnd")
    wait_for(lambda: main.json("timeline", "-C", worktree)["save_points"][0]["verdict"] == "PASS")
    settle(main)
    for folder in (main.root, worktree):
        assert main.json("hook status", "-C", folder)["problems"] == []
    listing = main.tm("projects").out
    assert f"worktree of {main.root}  [removed]" in listing
    assert "relink" not in listing
    with main.opened() as opened:
        assert worktrees_of(opened) == [Worktree(str(worktree), False, 2, "PASS")]
    main.tm("open", "latest", "-C", worktree, code=0)
    main.tm("goto", "latest", "-C", worktree, code=0)
    assert (worktree / "new.txt").read_text() == "precious\n"


@pytest.mark.parametrize("where", [NESTED, SIBLING])
def test_the_main_checkouts_secrets_reach_neither_its_checks_nor_its_records(main, where):
    main.write(".env", "API_KEY=decoy-in-main-1\n")
    main.write("bin/live-tool", "#!/bin/sh\n", 0o755)
    main.env["PATH"] = f"{main.root}/bin:{main.env['PATH']}"
    main.init(readPaths=[str(main.base)])
    worktree = add(main, where)
    (worktree / "check.sh").write_text(f"! cat {main.root}/.env && ! command -v live-tool\n")
    assert verdict(main, worktree) == "PASS"
    main.write(".env", "API_KEY=decoy-in-main-2\n")
    turn(Claude(main, cwd=worktree), "echo decoy-in-main-1", prompt="Use decoy-in-main-2")
    (worktree / ".env").write_text("API_KEY=decoy-in-worktree-3\n")
    turn(Claude(main, "other"), f"cd '{worktree}' && echo decoy-in-worktree-3")
    settle(main)
    assert b"decoy-in" not in main.stored_bytes()


def test_it_uses_the_main_checkouts_download_caches(main):
    wheel = f"~/{profiles.caches()[0].path}/downloaded"
    main.init("test -f had-it", setup=f"if test -f {wheel}; then touch had-it; fi; touch {wheel}")
    assert verdict(main, main.root) == "FAIL"
    assert verdict(main, add(main)) == "PASS"


def test_removed_worktrees_go_oldest_first_unless_a_save_point_has_a_note(main):
    folders = [add(main, f"../{name}") for name in ("noted", "old", "new", "live")]
    for folder in folders:
        main.tm("save", "-C", folder, *(["-m", "Keep"] if folder.name == "noted" else []), code=0)
    for folder in folders[:3]:
        main.git("worktree", "remove", folder)
    old, new = map(str, folders[1:3])
    stores = [each["store"] for each in main.json("projects")["projects"] if each["path"] != str(folders[3])]
    with main.opened() as opened:
        used = sum(int(subprocess.check_output(["du", "-sk", store]).split()[0]) << 10 for store in stores)
        assert drop_removed_worktrees(opened, 1 << 30, 0, dry_run=False) == []
        assert drop_removed_worktrees(opened, 1 << 30, time.time(), dry_run=True) == [old, new]
        assert drop_removed_worktrees(opened, used - 50_000, 0, dry_run=False) == [old]
        assert drop_removed_worktrees(opened, 0, 0, dry_run=False) == [new]
        assert [each.path for each in worktrees_of(opened)] == [str(folders[3]), str(folders[0])]


def test_status_lists_worktrees_and_gc_names_the_removed_ones_that_it_drops(main):
    live, removed = add(main, "../live"), add(main, "../removed")
    main.tm("save", "-C", removed, code=0)
    main.git("worktree", "remove", removed)
    listed = [
        (each["path"], each["exists"], each["save_points"]) for each in main.json("status")["worktrees"]
    ]
    assert listed == [(str(live), True, 0), (str(removed), False, 1)]
    assert "1 save point, not checked, removed" in main.tm("status").out
    (main.tm_home / "config.toml").write_text("[gc]\nmaxSizeMB = 0.01\n")
    assert main.json("gc", "--dry-run")["removed_worktrees"] == [str(removed)]
    assert f"Removed the history of removed worktrees: {removed}." in main.tm("gc", code=0).out
    assert [each["path"] for each in main.json("status")["worktrees"]] == [str(live)]
