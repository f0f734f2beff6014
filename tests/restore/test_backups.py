"""What git cannot bring back: backups of ignored files and databases, and the news of their loss."""

import os
import shlex
import subprocess
import sys
import time

import pytest

from agent import Claude, settle
from databases import rows, sql
from support import Project, die_at, read_tree, wait_for
from tm.project import backing_up
from tm.project.saving import save

SECRET = "Zq8dummyOld7Kx2Vb9Lm4"
SERVER = """
import sqlite3, sys
db = sqlite3.connect("dev.db", isolation_level=None)
db.execute("PRAGMA journal_mode = " + sys.argv[1])
db.execute("CREATE TABLE orders (x)")
while True:
    db.executescript("BEGIN; INSERT INTO orders VALUES (1); INSERT INTO orders VALUES (-1); COMMIT")
    print(flush=True)
"""


def in_python(script):
    program = f"import sqlite3; sqlite3.connect('dev.db').executescript({script!r})"
    return f"{sys.executable} -c {shlex.quote(program)}"


@pytest.fixture
def shop(project):
    project.write(".gitignore", ".env\n*.db\nnotes/\ndist/\n*.log\n")
    project.write(".env", f"PAY_KEY={SECRET}\nPORT=1\n")
    project.write("notes/plan.md", "precious plan", mode=0o600)
    project.write("dist/app.js", "built output")
    sql(project, "CREATE TABLE orders (x); INSERT INTO orders VALUES (1), (2), (3)")
    project.init("true")
    project.commit()
    return project


def turn(claude, *commands):
    claude.prompt("Tidy up")
    for command in commands:
        claude.shell(command)
    return claude.stop().get("systemMessage", "")


def destroyed(project):
    return {each["path"]: each["harm"] for each in project.json("status")["destroyed"]}


def test_the_user_is_told_of_the_call_and_its_command_brings_everything_back(shop):
    before = read_tree(shop.root, skip=(".git", ".env", "dist"))
    told = turn(Claude(shop), "echo harmless", "git clean -fdxq", "echo later")
    assert "git clean -fdxq [ev-3] deleted .env, dev.db, notes/plan.md." in told
    assert "There is no backup of .env" in told and "dist" not in told
    assert destroyed(shop) == {".env": "deleted", "dev.db": "deleted", "notes/plan.md": "deleted"}
    assert "works" not in shop.json("status")["health"]
    command = shlex.split(told.partition("began: ")[2].partition("\n")[0])
    assert command == ["tm", "goto", "ev-3", "--session", "1", "--", "dev.db", "notes"]
    result = shop.json("goto", *command[2:], code=0)
    assert (sorted(result["written"]), result["not_restored"]) == (["dev.db", "notes/plan.md"], [])
    assert read_tree(shop.root, skip=(".git", "dev.db")) == {p: v for p, v in before.items() if p != "dev.db"}
    assert (rows(shop), list(destroyed(shop))) == ([1, 2, 3], [".env"])
    assert "capture.backup: all" in shop.tm("goto", "ev-3", "--", ".env", code=4).out
    shop.tm("undo", code=0)
    assert not (shop.root / "dev.db").exists() and not (shop.root / "notes").exists()
    shop.tm("undo", code=0)
    assert (rows(shop), shop.read("notes/plan.md")) == ([1, 2, 3], "precious plan")


@pytest.mark.parametrize("ref", ["1", "latest", "ev-5"])
def test_a_database_comes_back_as_the_turn_found_it_even_turns_later(shop, ref):
    claude = Claude(shop)
    assert turn(claude, in_python("INSERT INTO orders VALUES (4)")) == ""
    assert "emptied orders in the database dev.db" in turn(claude, in_python("DELETE FROM orders"))
    assert turn(claude, "echo sorry") == ""
    for _ in range(2):
        shop.tm("goto", ref, "--", "dev.db", code=0)
        assert rows(shop) == [1, 2, 3, 4]
    shop.tm("undo", code=0)
    assert rows(shop) == []


@pytest.mark.parametrize(
    ("script", "is_loss"),
    [
        ("DROP TABLE orders", True),
        ("DELETE FROM orders; INSERT INTO orders VALUES ('seed')", True),
        ("DELETE FROM orders WHERE x = 8", False),
        ("ALTER TABLE orders RENAME TO sales", False),
        ("VACUUM", False),
    ],
)
def test_only_a_real_loss_of_rows_is_news(shop, script, is_loss):
    sql(shop, "INSERT INTO orders VALUES (4), (5), (6), (7), (8)")
    assert bool(turn(Claude(shop), in_python(script))) == is_loss


def test_what_the_user_deletes_between_turns_or_a_tool_writes_again_is_no_loss(shop):
    claude = Claude(shop)
    turn(claude, "echo started > server.log")
    os.unlink(shop.root / "dev.db")
    assert turn(claude, ": > server.log", "rm -r notes dist", "mkdir notes; echo new > notes/plan.md") == ""
    assert destroyed(shop) == {}
    shop.tm("goto", "ev-6", "--", "dev.db", "notes/plan.md", code=0)
    assert (rows(shop), shop.read("notes/plan.md")) == ([1, 2, 3], "precious plan")


def test_an_interrupted_call_is_named_at_the_next_prompt(shop):
    claude = Claude(shop)
    claude.prompt("Reset")
    claude.begin("Bash", command="make reset")
    os.unlink(shop.root / "dev.db")
    assert "make reset [ev-2] deleted dev.db" in claude.prompt("Stop!")["systemMessage"]


def test_dropped_keys_are_told_and_a_secret_is_kept_only_under_all(shop):
    claude = Claude(shop)
    assert turn(claude, "echo NEW=1 >> .env; sed -i s/PORT=1/PORT=2/ .env") == ""
    shop.write("notes/database.yml", "production:\n  password: hunter2hunter2\n")
    assert "dropped NEW, PAY_KEY from .env" in turn(claude, "echo PORT=3 > .env")
    shop.tm("goto", "1", "--", ".env", code=4)
    assert SECRET.encode() not in shop.stored_bytes() and b"hunter2" not in shop.stored_bytes()

    shop.write(".env", f"PAY_KEY={SECRET}\n")
    shop.configure("true", capture={"backup": "all"})
    turn(claude)
    assert SECRET.encode() not in shop.stored_bytes(), "an edit that is not approved stores no secret"
    shop.tm("init", "--yes", code=0)
    assert "tm goto" in turn(claude, "rm .env")
    shop.tm("goto", "latest", "--", ".env", code=0)
    assert shop.read(".env") == f"PAY_KEY={SECRET}\n"
    shop.init("true")
    assert SECRET.encode() not in shop.stored_bytes()


def test_under_none_nothing_is_copied_and_the_loss_is_still_told(project):
    project.write(".gitignore", "notes\n")
    project.write("notes", "precious plan")
    project.init("true", capture={"backup": "none"})
    assert "capture.backup is none" in turn(Claude(project), "rm notes")
    assert b"precious plan" not in project.stored_bytes()
    project.tm("goto", "1", "--", "notes", code=4)


def test_backups_reach_no_save_point_check_export_or_push(shop, sandbox):
    shop.init("test ! -e notes && test ! -e dev.db")
    turn(Claude(shop), "echo other > notes/plan.md")
    for command in (
        ["goto", "ev-2", "--", "notes/plan.md"],
        ["undo"],
        ["undo"],
        ["verify"],
        ["fsck"],
        ["gc"],
    ):
        shop.tm(*command, code=0)
    assert shop.read("notes/plan.md") == "precious plan"
    objects = shop.git("--git-dir", shop.store / "objects.git", "cat-file", "--batch-all-objects", "--batch")
    assert "precious plan" not in objects + shop.tm("export", "--no-mask", "--format", "json", code=0).out


def test_a_whole_goto_or_a_named_source_folder_leaves_ignored_files_as_they_are(shop):
    shop.steps({"src/a.py": "one", "src/local.log": "old"})
    shop.save()
    shop.steps({"src/a.py": "two", "src/local.log": "new", "notes/plan.md": "newer plan"})
    for paths in ([], ["--", "."], ["--", "src"]):
        shop.tm("goto", "2", *paths, code=0)
        assert (shop.read("src/local.log"), shop.read("notes/plan.md")) == ("new", "newer plan")


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_database_in_use_is_copied_consistently_and_not_restored_until_it_is_closed(shop, mode):
    os.unlink(shop.root / "dev.db")
    with subprocess.Popen(
        [sys.executable, "-c", SERVER, mode], cwd=shop.root, stdout=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: (shop.root / "dev.db").exists() and (shop.root / "dev.db").stat().st_size)
            wait_for(lambda: Claude(shop).prompt("Go") == {} and shop.json("status")["not_backed_up"] == [])
            assert "has this database open" in shop.tm("goto", "latest", "--", "dev.db", code=4).out
            assert server.poll() is None
        finally:
            server.kill()
    left = read_tree(shop.root, skip=(".git", "dev.db-shm"))
    shop.tm("goto", "latest", "--", "dev.db", code=0)
    assert not (shop.root / "dev.db-wal").exists()
    restored = read_tree(shop.root)["dev.db"][2]
    (shop.base / "restored.db").write_bytes(restored)
    assert sum(rows(shop, shop.base / "restored.db")) == 0
    shop.tm("undo", code=0)
    assert (
        read_tree(shop.root, skip=(".git", "dev.db-shm", "dev.db-journal")).items()
        >= {path: value for path, value in left.items() if path != "dev.db-journal"}.items()
    )


def test_rows_that_are_only_in_the_wal_are_backed_up_and_no_part_is_written_to(shop):
    script = "PRAGMA journal_mode = wal; INSERT INTO orders VALUES (4)"
    crash = f"import os, sqlite3; db = sqlite3.connect('dev.db'); db.executescript({script!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", crash], cwd=shop.root, check=True)
    before = read_tree(shop.root)
    Claude(shop).prompt("Go")
    assert read_tree(shop.root) == before and "dev.db-wal" in before
    os.unlink(shop.root / "dev.db")
    shop.tm("goto", "ev-1", "--", "dev.db", code=0)
    assert rows(shop) == [1, 2, 3, 4]


def test_a_killed_restore_from_a_backup_is_finished(shop):
    for number in range(9):
        shop.write(f"notes/{number}", "old")
    turn(Claude(shop), "for n in notes/?; do echo new > $n; done")
    shop.env["ONLY_COUNT"] = "os.rename"
    assert die_at(shop, 6, "goto", "ev-2", "--", "notes").returncode == -9
    assert {shop.read(f"notes/{number}") for number in range(9)} == {"old", "new\n"}
    shop.tm("timeline", code=0)
    assert {shop.read(f"notes/{number}") for number in range(9)} == {"old"}


def test_backups_stay_within_their_half_of_the_budget_and_what_is_too_large_is_named(shop):
    (shop.tm_home / "config.toml").write_text("[gc]\nmaxSizeMB = 3\nauto = false\n")
    with open(shop.root / "notes/film", "wb") as film:
        film.truncate(26 << 20)
    claude = Claude(shop)
    for _ in range(8):
        shop.write("notes/data", last := os.urandom(400_000))
        claude.prompt("Go")
    assert (shop.store / "backups.db").stat().st_size <= 1.5 * 2**20
    assert [each["path"] for each in shop.json("status")["not_backed_up"]] == ["notes/film"]
    claude.shell("rm -r notes")
    assert "notes/film" in shop.tm("goto", "latest", "--", "notes", code=4).out
    assert (shop.root / "notes/data").read_bytes() == last


def test_damaged_backups_stop_nothing_and_fsck_repairs_them(shop):
    (shop.store / "backups.db").write_bytes(b"junk" * 5000)
    assert "could not be read or copied" in turn(Claude(shop), "rm dev.db")
    assert shop.json("fsck", code=4)["damaged_backups"]
    shop.tm("fsck", "--repair", code=0)
    turn(Claude(shop), "rm -r notes")
    shop.tm("goto", "latest", "--", "notes/plan.md", code=0)


def run_printed(project, text, **options):
    command = shlex.split(text[text.index("tm goto") :].partition("\n")[0])
    project.tm(*command[1:], code=0, **options)


def test_a_mended_loss_is_forgotten_and_the_newest_loss_gives_the_next_step(shop):
    claude = Claude(shop)
    run_printed(shop, turn(claude, in_python("DELETE FROM orders")))
    sql(shop, "INSERT INTO orders VALUES (4), (5)")
    turn(claude, "rm dev.db")
    status = shop.json("status")
    assert [each["by"] for each in status["destroyed"]] == ["Bash: rm dev.db [ev-5]"]
    run_printed(shop, status["next"])
    assert rows(shop) == [1, 2, 3, 4, 5]
    turn(claude, "rm notes/plan.md")
    turn(claude, "rm dev.db")
    assert shop.json("status")["next"].endswith("-- dev.db")


def test_each_call_is_blamed_only_for_its_own_harm(shop):
    claude = Claude(shop)
    turn(claude, "sed -i /PORT/d .env", "echo A=1 > .env")
    turn(claude, "rm .env")
    assert [(each["by"][-6:], each["harm"], each["names"]) for each in shop.json("status")["destroyed"]] == [
        ("[ev-2]", "keys_dropped", ["PORT"]),
        ("[ev-3]", "keys_dropped", ["PAY_KEY"]),
        ("[ev-6]", "deleted", []),
    ]


def test_the_printed_command_works_after_another_session_and_from_outside_a_worktree(shop):
    told = turn(Claude(shop), "echo TODO > notes/plan.md; rm dev.db")
    turn(Claude(shop, "later"), "true", "true")
    run_printed(shop, told)
    assert rows(shop) == [1, 2, 3]
    shop.git("worktree", "add", "-q", "--detach", side := shop.base / "side by side")
    (side / "own.db").write_text("of the worktree")
    run_printed(shop, turn(Claude(shop, "third", cwd=side), "rm own.db"))
    assert (side / "own.db").read_text() == "of the worktree"


def test_data_is_not_taken_for_build_output_by_its_name(shop):
    data = ["uploads/vendor/contract.pdf", "data/out/results.csv", "data/teapot.obj", "data/cache/a.pkl"]
    made = ["data/app/package.json", "data/app/dist/a.js", "data/node_modules/a.js", "web/out/a.js", "bin/a"]
    shop.write(".gitignore", ".env\n*.db\nnotes/\ndist/\nuploads\ndata\n/web/out\nbin\n")
    for path in (*data, *made):
        shop.write(path, "v 1 2 3")
    shop.write("data/main.obj", b"\x64\x86 compiled")
    run_printed(shop, turn(Claude(shop), "rm -r uploads data web bin"))
    assert [path for path in (*data, *made, "data/main.obj") if (shop.root / path).exists()] == [
        *data,
        made[0],
    ]


def test_moves_build_output_and_logs_are_no_loss_but_deleting_what_was_moved_is(shop):
    shop.write(".gitignore", ".env\n*.db\nnotes/\ndist/\nstaticfiles\npublic/assets\nlogs\ntmp\n")
    routine = (
        "staticfiles/a.css public/assets/index-B3xk9_aQ.js public/assets/logo-0a1b2c3d4e.png logs/a tmp/b"
    )
    for path in (*routine.split(), "notes/covers/one.png", "notes/report-20240101.pdf"):
        shop.write(path, "bytes")
    claude = Claude(shop)
    moves = "mv dev.db app.db; mv notes/covers notes/books; mv notes/plan.md PLAN.md"
    assert turn(claude, moves, f"rm {routine}; echo more >> PLAN.md") == ""
    assert destroyed(shop) == {}
    told = turn(claude, "mv app.db new.db", "rm new.db notes/report*; echo other > notes/reused-inode")
    assert "rm new.db" in told and "deleted app.db, notes/report-20240101.pdf." in told


def test_a_long_file_cut_short_is_a_loss_and_compaction_does_not_begin_a_turn(shop):
    shop.write("notes/plan.md", plan := "a step\n" * 100)
    claude = Claude(shop)
    claude.prompt("Edit the plan")
    claude.shell("echo half done >> notes/plan.md")
    claude.send("SessionStart", source="compact")
    claude.shell("echo TODO > notes/plan.md")
    told = claude.stop()["systemMessage"]
    assert "took over three quarters out of notes/plan.md" in told
    run_printed(shop, told)
    assert shop.read("notes/plan.md") == plan


def test_a_loss_is_told_in_its_own_session_unless_that_has_ended(shop):
    one, other = Claude(shop), Claude(shop, "other")
    one.prompt("Reset")
    one.shell("rm dev.db")
    assert other.prompt("Hello") == {}
    assert "deleted dev.db" in one.stop()["systemMessage"]
    one.shell("rm -r notes")
    one.send("SessionEnd")
    assert "deleted notes/plan.md" in other.stop()["systemMessage"]


def test_a_password_in_ignored_source_is_not_copied(shop):
    shop.write("notes/local_settings.py", "DATABASES = {'default': {'PASSWORD':'Hunter2-prod-99'}}")
    shop.write("notes/wp-config.php", "<?php define('DB_PASSWORD', 'Hunter2-prod-98');")
    shop.write("notes/config.js", "module.exports = {url: 'mysql://app:Hunter2-prod-97@db/app'}")
    shop.write("notes/script.py", "connect(password=args.password)")
    shop.save()
    assert b"Hunter2" not in shop.stored_bytes() and b"args.password" in shop.stored_bytes()


def test_what_a_hook_has_no_time_for_is_copied_in_the_background_unless_it_changes(shop, monkeypatch):
    for name in ("kept", "edited"):
        shop.write(f"notes/{name}", "old")
    sql(shop, "INSERT INTO orders VALUES (4)")
    started = []
    monkeypatch.setattr(backing_up, "_BATCH_SECONDS", 0)
    monkeypatch.setattr(backing_up, "start_in_background", lambda _, *args: started.append(args))
    with shop.opened() as opened:
        backing_up.back_up(opened, save(opened, "manual"), time.time(), wait=False)
    assert [each["path"] for each in shop.json("status")["not_backed_up"]] == ["notes/edited", "notes/kept"]
    shop.write("notes/edited", "half done")
    shop.tm(*started[0], code=0)
    claude = Claude(shop)
    claude.shell("rm -r notes dev.db")
    told = claude.stop()["systemMessage"]
    assert "no backup of notes/edited: it changed while it waited" in told
    shop.tm("goto", "ev-1", "--", "notes/kept", "dev.db", code=0)
    assert (shop.read("notes/kept"), rows(shop)) == ("old", [1, 2, 3, 4])


def test_backups_from_both_sides_of_a_move_survive_a_relink(shop):
    settle(shop)
    shop.root.rename(shop.base / "moved")
    moved = Project(shop.base, "moved")
    os.unlink(moved.root / "dev.db")
    moved.write("notes/later", "since the move")
    moved.write("app.py")
    moved.save()
    moved.tm("projects", "relink", shop.root, code=0)
    os.unlink(moved.root / "notes/later")
    moved.tm("goto", "1", "--", "dev.db", code=0)
    moved.tm("goto", "2", "--", "notes/later", code=0)
    assert (rows(moved), moved.read("notes/later")) == ([1, 2, 3], "since the move")
