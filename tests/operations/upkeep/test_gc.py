import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from support import TM, need, read_tree, wait_for
from tm.operations.upkeep.gc import gc
from tm_sandbox import folders


def ids(project):
    return [row["id"] for row in project.json("timeline")["save_points"]]


def budget(project, text):
    project.tm_home.mkdir(exist_ok=True)
    (project.tm_home / "config.toml").write_text(f"[gc]\n{text}\n")


@pytest.mark.usefixtures("sandbox")
def test_gc_keeps_pins_notes_the_newest_pass_and_what_undo_needs(project):
    project.init("true")
    for number in range(2, 9):
        project.write("file", str(number))
        project.save("mine" if number == 3 else None)
    project.tm("pin", "2", code=0)
    project.tm("verify", "1", "5", code=0)
    project.tm("goto", "2", code=0)
    assert project.json("gc")["removed"] == []
    budget(project, "maxAgeDays = 0")
    preview = project.json("gc", "--dry-run")["removed"]
    assert len(ids(project)) == 9
    assert project.json("gc")["removed"] == preview
    assert ids(project) == ["sp-9", "sp-8", "sp-5", "sp-3", "sp-2"]
    assert project.json("fsck")["ok"]
    project.tm("undo", code=0)
    assert project.read("file") == "8"


def test_a_large_file_that_changes_at_every_step_stays_within_the_budget_by_itself(project):
    budget(project, "maxSizeMB = 14")
    project.configure()
    project.save()
    (project.store / "tmp/left-by-a-kill").write_text("x")
    for _ in range(7):
        project.write("model.bin", os.urandom(4 << 20))
        project.save()
    wait_for(lambda: project.json("projects")["projects"][0]["bytes"] < 14 << 20, 60)
    assert not (project.store / "tmp/left-by-a-kill").exists()
    assert project.json("fsck")["ok"]
    assert read_tree(project.json("open", "latest", "--dir", "../out")["path"]) == read_tree(project.root)


@pytest.mark.usefixtures("sandbox")
def test_gc_takes_nothing_from_a_running_check(project):
    project.init("sleep 60")
    project.write("file")
    project.save()
    budget(project, "maxAgeDays = 0")
    with project.start("verify", "1") as check:
        wait_for(lambda: list(project.tm_home.glob("work/*")))
        result = project.json("gc", code=0)
        check.terminate()
    assert (result["deferred"], ids(project)) == (True, ["sp-2", "sp-1"])


def test_eight_saves_at_once_with_gc_all_succeed_and_a_killed_holder_leaves_no_lock(project):
    project.configure()
    project.save()
    hold = (
        "import fcntl, sys; f = open(sys.argv[1]); fcntl.flock(f, fcntl.LOCK_EX); print(flush=True); input()"
    )
    argv = [sys.executable, "-c", hold, project.store / "locks/save"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        holder.kill()
    processes = []
    for number in range(8):
        project.write(f"file-{number}", str(number))
        processes += [project.start("save"), *([project.start("gc")] if number % 3 == 0 else [])]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 11
    assert project.json("fsck")["ok"]
    assert read_tree(project.json("open", "latest", "--dir", "../out")["path"]) == read_tree(project.root)


@pytest.mark.parametrize("text", ["maxSizeMb = 5", "maxAgeDays = '3'", "maxAgeDays = -1", "auto = 1", "= ="])
def test_an_unclear_budget_deletes_nothing(project, text):
    project.configure()
    project.save()
    budget(project, text)
    assert "config.toml" in project.json("gc", code=64)["error"]
    project.write("file")
    assert project.save() == "sp-2"


def packed_history(project):
    project.configure()
    for number in range(150):
        project.write(f"many/{number}", os.urandom(300))
    project.save("keep")
    first = read_tree(project.root)
    shutil.rmtree(project.root / "many")
    project.save()
    return first, next(project.store.glob("objects.git/objects/pack/*.pack"))


def test_a_pack_whose_index_is_lost_is_mended_and_not_deleted(project):
    first, pack = packed_history(project)
    pack.with_suffix(".idx").unlink()
    project.tm("gc", code=0)
    assert read_tree(project.json("open", "1", "--dir", "../out", code=0)["path"]) == first


def test_a_damaged_pack_costs_only_the_damaged_file(project):
    _, pack = packed_history(project)
    with open(pack, "r+b") as file:
        file.seek(20_000)
        file.write(b"xx")
    project.tm("gc", code=4)
    assert len(project.json("fsck", "--repair", code=4)["damaged"][0]["paths"]) == 1
    project.tm("gc", code=0)


def test_the_state_you_come_back_to_is_not_old_and_cheap_history_outlasts_a_hopeless_budget(project):
    project.configure()
    project.write("large", os.urandom(3 << 20))
    budget(project, "maxSizeMB = 2\nauto = false")
    project.save()
    with sqlite3.connect(project.store / "tm.db") as db:
        db.execute("UPDATE save_points SET time = time - 40 * 86400")
    project.write("broken")
    project.save()
    assert project.json("gc", code=0)["removed"] == []


def test_objects_are_unlinked_only_after_the_save_lock_is_let_go(project, opened, monkeypatch):
    project.steps(*({"file": str(number)} for number in range(20)))
    removed = []

    def remove(path, real=folders.remove):
        with opened.store.lock("save", wait=0), opened.store.lock("use", wait=0):
            removed.extend(path.rglob("*"))
            real(path)

    monkeypatch.setattr(folders, "remove", remove)
    gc(opened)
    assert len(removed) == 60
    assert [path.name for path in (project.store / "objects.git/objects").iterdir()] == ["pack"]
    assert project.json("fsck", code=0)["save_points"] == 20


def test_gc_makes_room_on_a_disk_with_no_byte_free(project):
    need(shutil.which("bwrap"), "bubblewrap is needed to mount a small disk")
    project.configure()
    script = f"""
        export TM_HOME=/mnt/home; mkdir $TM_HOME
        printf '[gc]\\nmaxSizeMB = 3\\nauto = false\\n' > $TM_HOME/config.toml
        for n in 1 2 3 4 5 6 7; do head -c 900000 /dev/urandom > data; {TM} save; done
        cat /dev/zero > /mnt/filler
        {TM} gc && df --output=avail /mnt | tail -1 && echo changed > data && {TM} save && {TM} fsck
    """
    disk = ["--size", str(12 << 20), "--tmpfs", "/mnt"]
    argv = ["bwrap", "--dev-bind", "/", "/", *disk, "sh", "-c", script]
    done = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (free_kb,) = (int(line) for line in done.stdout.splitlines() if line.strip().isdigit())
    assert free_kb > 3000 and "Saved sp-8" in done.stdout


def test_gc_works_each_time_the_disk_fills_and_a_full_disk_is_called_so(project):
    need(shutil.which("bwrap"), "bubblewrap is needed to mount a small disk")
    project.configure()
    script = f"""
        export TM_HOME=/mnt/home; mkdir $TM_HOME; {TM} save
        for n in 1 2 3; do cat /dev/zero >> /mnt/filler; {TM} gc || exit 1; done
        rm $TM_HOME/reserve; logs=$(echo $TM_HOME/projects/*/logs)
        cat /dev/zero > $logs/large; cat /dev/zero >> /mnt/filler
        {TM} status
        {TM} gc && test ! -e $logs/large
    """
    argv = ["bwrap", "--dev-bind", "/", "/", "--size", str(6 << 20), "--tmpfs", "/mnt", "sh", "-c", script]
    done = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "The disk is full" in done.stderr and "I/O error" not in done.stderr
