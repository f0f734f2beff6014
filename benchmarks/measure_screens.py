"""`tm --help`, and the TUI in a real pseudo-terminal with 10,000 events."""

import os
import pty
import select
import statistics
import subprocess
import sys
import termios
import time

from bench import TM, Workspace, report, side_by_side

# Real events through the real recorder, in one process. One call in ten changes a file.
LONG_SESSION = """
import os, sys
from tm.agents import adapter
from tm.operations.record import handle
from tm.operations.opening import open_project
agent = adapter("claude-code")
with open_project(sys.argv[1], os.environ) as project:
    for number in range(10_000):
        call = {"session_id": "long", "tool_name": "Read" if number % 10 else "Edit",
                "tool_use_id": str(number),
                "tool_input": {"file_path": f"step-{number}.py"}, "tool_response": f"output-{number}."}
        for event in ("PreToolUse", "PostToolUse"):
            handle(project, agent, payload := call | {"hook_event_name": event}, agent.parse(payload))
            if event == "PreToolUse" and not number % 10:
                open("p0/m0/f0.py", "a").write(f"# output-{number}.\\n")
"""


def until_shown(terminal, text):
    started, seen = time.perf_counter(), b""
    while text.encode() not in seen:
        assert select.select([terminal], [], [], 20)[0], seen[-2000:]
        seen += os.read(terminal, 1 << 16)
    return time.perf_counter() - started


def drain(terminal, seconds):
    while select.select([terminal], [], [], seconds)[0]:
        os.read(terminal, 1 << 16)


def open_and_move(project):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        [TM, "tui"], cwd=project.root, env=project.env | {"TERM": "xterm-256color"}, **streams
    ) as tui:
        opening, moves = until_shown(ours, "output-9999."), []
        drain(ours, 1)
        for number in range(9998, 9938, -1):
            os.write(ours, b"k")
            moves.append(until_shown(ours, f"output-{number}."))
            drain(ours, 0.05)
        tui.kill()
    return opening, moves


def measure(base):
    project = Workspace(base, "long").fill(200).init()
    usage, python = side_by_side(
        21, lambda: project.run(TM, "--help"), lambda: project.run(sys.executable, "-c", "pass")
    )
    report("tm --help", usage, "s", at_most=0.25, detail=f"({usage / python:.1f} times a bare Python)")
    (project.base / "tm-home/config.toml").write_text("[gc]\nauto = false\n")
    project.run(sys.executable, "-P", "-c", LONG_SESSION, project.root)
    rounds = [open_and_move(project) for _ in range(6)][1:]
    moves = [1000 * move for _, each in rounds for move in each]
    report("TUI with 10,000 events, to open", statistics.median(each for each, _ in rounds), "s", at_most=1)
    report("TUI, to move (median)", statistics.median(moves), "ms", at_most=50)
    report("TUI, to move (95th percentile)", statistics.quantiles(moves, n=20)[-1], "ms", at_most=50)
