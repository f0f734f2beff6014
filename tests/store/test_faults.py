"""Kills, a full disk and damage. TM_TEST_KILLS=200 is the whole kill test; the default is a quick part."""

import os
import shutil
import subprocess

import pytest

from support import TM, die_at, need, read_tree
from tm.operations.open_version import open_version
from tm.operations.opening import open_project
from tm.operations.upkeep.fsck import fsck

KILLS = int(os.environ.get("TM_TEST_KILLS", "24"))


def rewrite(project, round_, files=24):
    for number in range(files):
        project.write(f"d{number % 4}/f{number}", f"{round_} {number}")
    shutil.rmtree(project.root / f"only-{round_ - 1}", ignore_errors=True)
    project.write(f"only-{round_}/file", "x")
    swap = project.root / "swap"
    shutil.rmtree(swap) if swap.is_dir() else swap.unlink(missing_ok=True)
    project.write("swap/file" if round_ % 2 else "swap", "x")


@pytest.mark.parametrize("command", [["save"], ["goto", "1"], ["gc"]], ids=lambda command: command[0])
def test_a_kill_at_any_step_leaves_a_sound_store_and_every_save_point(project, monkeypatch, command):
    project.configure()
    states = {}
    for round_ in (1, 2, 3):
        rewrite(project, round_)
        states[project.save("keep" if round_ != 2 else None)] = read_tree(project.root)
    (project.tm_home / "config.toml").write_text("[gc]\nauto = false\nmaxAgeDays = 0\n")
    rewrite(project, 4)
    present = read_tree(project.root)
    live = {"project": project.root, "tm-home": project.tm_home}
    for name, folder in live.items():
        shutil.copytree(folder, project.base / f"{name}-before")

    def reset():
        for name, folder in live.items():
            shutil.rmtree(folder)
            shutil.copytree(project.base / f"{name}-before", folder)

    monkeypatch.setenv("TM_HOME", str(project.tm_home))
    monkeypatch.setenv("PATH", os.environ["PATH"])
    reset()
    steps = int(die_at(project, 0, *command).stderr.split()[-1]) - 2  # It varies with the hashes.
    kills = -(-KILLS // 3)
    assert steps >= kills
    for step in {1 + (steps - 1) * n // (kills - 1) for n in range(kills)}:
        reset()
        assert die_at(project, step, *command).returncode == -9
        with open_project(str(project.root), os.environ) as opened:
            assert fsck(opened).ok, step
            for point, state in states.items():
                if (command, point) != (["gc"], "sp-2"):
                    assert (
                        read_tree(open_version(opened, point, f"{project.base}/{step}-{point}").path) == state
                    )
            if read_tree(project.root) != present:
                assert (command[0], read_tree(project.root)) == ("goto", states["sp-1"]), step
                assert (
                    read_tree(open_version(opened, "sp-4", f"{project.base}/{step}-before").path) == present
                )


def test_the_next_command_finishes_a_restore_of_500_files_but_keeps_later_edits(project):
    project.configure()
    rewrite(project, 1, 500)
    project.save()
    wanted = read_tree(project.root)
    rewrite(project, 2, 500)
    project.save()
    project.env["ONLY_COUNT"] = "os.rename"
    assert die_at(project, 250, "goto", "1").returncode == -9
    contents = {
        value[2][:1] for path, value in read_tree(project.root).items() if "/f" in path and path[0] == "d"
    }
    assert contents == {b"1", b"2"}
    project.write("d3/f99", "edited since")
    assert "Finished" in project.tm("timeline", code=0).err
    assert read_tree(project.root) == wanted | {"d3/f99": ("file", 0o644, b"edited since")}


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(project):
    need(shutil.which("bwrap"), "bubblewrap is needed to mount a small disk")
    project.configure()
    script = f"""
        cp timemachine.yml /mnt/shop; cd /mnt/shop
        head -c 900000 /dev/urandom > a; cp a {project.base}/first; {TM} save
        head -c 900000 /dev/urandom > a; cp a {project.base}/second
        cat /dev/zero > /mnt/filler; truncate -s -200000 /mnt/filler
        {TM} save; echo "save $?"; {TM} goto 1; echo "goto $?"; {TM} gc; echo "gc $?"
        truncate -s -1000000 /mnt/filler; {TM} save; {TM} goto 1; echo "goto $?"
        cmp a {project.base}/second && ls -A && rm /mnt/filler && {TM} fsck &&
        {TM} goto 1 && cmp a {project.base}/first && {TM} undo && cmp a {project.base}/second
    """
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", "/mnt", "--dir", "/mnt/shop"]
    env = project.env | {"TM_HOME": "/mnt/store"}
    done = subprocess.run(
        [*small, "sh", "-c", script], cwd=project.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [done.stdout.count(line) for line in ("save 4", "goto 4", "gc 0", ".tm-restore")] == [1, 2, 1, 0]
    assert (done.stderr.count("disk is full"), done.stderr.count("disk is too full")) == (2, 1), done.stderr


@pytest.mark.parametrize("cache", ["zeroed", "kept"])
def test_saving_the_same_bytes_again_heals_a_truncated_object(project, cache):
    project.configure()
    project.save()
    project.write("file", "precious")
    project.save()
    file = project.object_file("precious")
    file.write_bytes(file.read_bytes()[:5])
    if cache == "zeroed":
        (project.store / "scan-cache").write_bytes(bytes((project.store / "scan-cache").stat().st_size))
    assert project.json("save")["created"] is False
    assert project.json("fsck", code=0)["ok"]


def test_fsck_names_the_save_points_that_damage_affects(project):
    project.configure()
    for content in ("one", "two", "three"):
        project.write("deep/file", content)
        project.save()
    shutil.copy(project.object_file("one"), project.object_file("two"))
    damaged = project.json("fsck", code=4)["damaged"]
    assert damaged == [{"id": "sp-2", "paths": [{"path": "deep/file", "reason": "does not match its hash"}]}]
    project.tm("diff", "1", "2", code=4)
    project.tm("gc", code=4)
    project.tm("fsck", "--repair", code=4)
    project.tm("gc", code=0)
    assert project.json("open", "2", "--dir", "../rest", code=4)["damaged"][0]["path"] == "deep/file"
    assert (project.base / "rest/timemachine.yml").exists()


@pytest.mark.parametrize("remains", [b"", bytes(8192)], ids=["empty", "zeroed"])
def test_a_lost_database_is_rebuilt_from_the_commits(project, remains):
    project.configure()
    for content in ("one", "two"):
        project.write("file", content)
        project.save()
    (project.store / "tm.db").write_bytes(remains)
    assert "fsck --repair" in project.json("timeline", code=4)["next"]
    assert project.json("fsck", "--repair", code=0)["save_points"] == 2
    project.tm("goto", "1", code=0)
    assert project.read("file") == "one"
