"""What backups cost a hook, and how long gc keeps hooks waiting."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing

from bench import TM, Workspace, report, side_by_side
from measure_hooks import payload

DATABASE_MB = 50
IGNORED_FILES = 1000
SAVE_POINTS = 10_000


def with_ignored_files(base, name, folder):
    project = Workspace(base, name)
    (project.root / ".gitignore").write_text("*.db*\n*.local\nuploads/\n")
    project.fill(200)
    (project.root / folder).mkdir(exist_ok=True)
    for number in range(IGNORED_FILES):
        (project.root / folder / f"{number}.local").write_text(f"note {number}\n" * 50)
    with closing(sqlite3.connect(project.root / "dev.db")) as db, db:
        db.execute("PRAGMA journal_mode = wal")
        db.execute("CREATE TABLE orders (x)")
        db.executemany(
            "INSERT INTO orders VALUES (?)", ((os.urandom(1000),) for _ in range(DATABASE_MB * 1000))
        )
    return project.init()


def work(project):
    project.edit()
    if (project.root / "dev.db").exists():
        with closing(sqlite3.connect(project.root / "dev.db")) as db, db:
            db.execute("INSERT INTO orders VALUES (?)", (os.urandom(1000),))


def send(project, text):
    project.run(TM, "hook", "run", "claude-code", stdin=text)


def prompt(project):
    event = {"hook_event_name": "SessionStart", "session_id": "benchmark", "cwd": str(project.root)}
    send(project, json.dumps(event))


def begin_turn_and_work(project):
    prompt(project)
    work(project)


def measure_hooks(base):
    bare = Workspace(base, "bare").fill(200).init()
    laden = {
        "in an ignored folder": with_ignored_files(base, "folder", "uploads"),
        "ignored one by one": with_ignored_files(base, "single", "p0"),
    }
    calls = [
        (lambda each=each: begin_turn_and_work(each), lambda each=each: send(each, payload(each, "Edit")))
        for each in (bare, *laden.values())
    ]
    without, *times = side_by_side(31, *calls)
    for how, taken in zip(laden, times, strict=True):
        what = f"a call's hook with a {DATABASE_MB} MB database and {IGNORED_FILES} files {how}"
        detail = f"({taken * 1000:.0f} ms against {without * 1000:.0f} ms)"
        report(what, taken / without, "times without", at_most=1.2, detail=detail)
    project = laden["in an ignored folder"]
    (starting,) = side_by_side(5, (lambda: work(project), lambda: prompt(project)))
    report("the hook that begins a turn, which copies that database", starting, "s")
    report(
        "their backups after 38 turns", next(project.base.rglob("backups.db")).stat().st_size / 2**20, "MB"
    )


def measure_gc(base):
    from tm.operations.opening import open_project
    from tm.project.saving import save

    project = Workspace(base, "gc").fill(200).init()
    settings = project.base / "tm-home/config.toml"
    settings.write_text("[gc]\nauto = false\n")
    with open_project(str(project.root), project.env) as opened:
        for _ in range(SAVE_POINTS):
            project.edit()
            save(opened, "manual")
    for what, days in (("packing them all", 30), ("removing them all", 0)):
        settings.write_text(f"[gc]\nauto = false\nmaxAgeDays = {days}\n")
        done = subprocess.run(
            [TM, "gc", "--verbose"], cwd=project.root, env=project.env, capture_output=True, text=True
        )
        held = float(re.search(r"held the save lock for (\S+) s", done.stderr)[1])
        report(f"gc's hold on the save lock at {SAVE_POINTS:,} save points, {what}", held, "s", at_most=0.5)


def measure(base):
    measure_hooks(base)
    measure_gc(base)
