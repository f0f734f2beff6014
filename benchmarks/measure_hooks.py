"""A hook's whole process, beside `rewind capture post-tool` (PyPI's rewindx) and a bare Python start.

Both tools are installed the same way, into new virtual environments.
"""

import itertools
import json
import sqlite3
import sys
from pathlib import Path

from bench import Workspace, report, side_by_side

CHECKOUT = Path(__file__).parent.parent
calls = itertools.count()


def install(base, name, *requirement):
    workspace = Workspace(base, name)
    workspace.run(sys.executable, "-m", "venv", workspace.root)
    workspace.run(workspace.root / "bin/pip", "install", "--quiet", *requirement)
    return workspace.root / "bin"


def payload(project, tool):
    return json.dumps(
        {
            "hook_event_name": "PostToolUse",
            "session_id": "benchmark",
            "cwd": str(project.root),
            "tool_name": tool,
            "tool_use_id": f"call-{next(calls)}",
            "tool_input": {
                "file_path": str(project.root / "p0/m0/f0.py"),
                "old_string": "a",
                "new_string": "b",
            },
            "tool_response": {"content": "value = 1\n" * 100},
        }
    )


def lengthen_session(project, events):
    """Copies of a real event, since playing so many would take many minutes."""
    with sqlite3.connect(next(project.base.glob("tm-home/projects/*/tm.db"))) as db:
        event, call = (
            db.execute(f"SELECT * FROM {table} LIMIT 1").fetchone() for table in ("events", "calls")
        )
        for number in range(1000, 1000 + events):
            row = (event[0], number, *event[2:4], f"old-{number}", *event[5:])
            db.execute(f"INSERT INTO events VALUES ({', '.join('?' * len(row))})", row)
            db.execute("INSERT INTO calls VALUES (?, ?, ?, ?)", (call[0], number, *call[2:]))
    db.close()


def measure(base):
    ours = install(base, "tm", "--constraint", CHECKOUT / "constraints.txt", CHECKOUT)
    rewind = install(base, "rewindx", "rewindx==0.1.4") / "rewind"
    theirs = Workspace(base, "theirs").fill(200)
    theirs.env["HOME"] = str(theirs.base)
    theirs.run(rewind, "capture", "session-start", stdin=payload(theirs, ""))
    small, long, large = (
        Workspace(base, n).fill(f) for n, f in (("small", 200), ("long", 200), ("large", 10_000))
    )

    def hook(project, tool):
        return lambda: project.run(ours / "tm", "hook", "run", "claude-code", stdin=payload(project, tool))

    for project in (small, long, large):
        (project.root / ".env").write_text("API_KEY=not-a-real-key-123\n")
        project.init()
        hook(project, "Edit")()
    lengthen_session(long, 10_000)
    yardstick, saving, saving_long, saving_large, git, reading, reading_long, python = side_by_side(
        31,
        (theirs.edit, lambda: theirs.run(rewind, "capture", "post-tool", stdin=payload(theirs, "Edit"))),
        (small.edit, hook(small, "Edit")),
        (long.edit, hook(long, "Edit")),
        (large.edit, hook(large, "Edit")),
        (large.edit, large.git_snapshot),
        hook(small, "Read"),
        hook(long, "Read"),
        lambda: small.run(ours / "python", "-c", "pass"),
    )
    assert small.tm("timeline")["total"] > 31
    assert small.tm("hook", "status")["problems"] == []
    detail = f"({saving * 1000:.0f} ms against {yardstick * 1000:.0f} ms)"
    report("saving hook, 200 files", saving / yardstick, "times rewind", at_most=0.5, detail=detail)
    report(
        "saving hook, 10,000 files",
        saving_large,
        "s",
        at_most=yardstick / 2 + 3 * git,
        detail=f"(git: {git:.3f} s)",
    )
    detail = f"({reading * 1000:.0f} ms against {python * 1000:.0f} ms)"
    report("read-only hook", reading / python, "times a bare Python", at_most=4, detail=detail)
    for what, ratio in (("saving", saving_long / saving), ("read-only", reading_long / reading)):
        report(f"{what} hook after 10,000 events", ratio, "times a new session's", at_most=1.15)
    large.edit()
    memory = large.peak_megabytes("hook", "run", "claude-code", stdin=payload(large, "Edit"))
    report("saving hook at 10,000 files, peak memory", memory, "MB", at_most=40)
