"""How soon an agent hears of a break, as a share of the time that a slow suite takes.

Downloads packaging and pytest from your package registry. Each break is a seeded mutation of one line, in
a module drawn at random, and starts from the same history. One that the whole suite lets by is no break.
The time runs from the end of the turn until a hook gives the news.
"""

import json
import random
import re
import shutil
import statistics
import time
from contextlib import suppress

import psutil

from bench import TM, report
from published import Shelf
from tm.operations.opening import open_project
from tm.store import state

BREAKS = 10
PATIENCE = 2.5
"""A check that still runs after this many times the suite's time counts as a break that was told late."""
MUTATIONS = (
    (" == ", " != "),
    (" != ", " == "),
    (" is not ", " is "),
    (" and ", " or "),
    ("if not ", "if "),
    ("return True", "return False"),
    ("return False", "return True"),
)
CODE = re.compile(r" +(?:if|elif|return) .*[^.\n]\n")


def measure(base):
    shelf = Shelf(base)
    shelf.pip("pytest", "pretend", "tomli_w")
    project = shelf.project("packaging", "packaging==24.2").fill(0)
    command = f"PYTHONPATH=src {shelf.python} -m pytest -q --tb=line"
    run = project.init(command=command, readPaths=[str(shelf.python.parents[1])]).tm("verify")
    assert run["tests"], "the check gave no test results"
    suite = run["phases"][-1]["seconds"]
    report("the whole suite", suite, "s")
    shutil.copytree(home := project.env["TM_HOME"], base / "history", symlinks=True)

    shares = []
    for file, number, line in _mutants(project.root / "src/packaging"):
        original = file.read_text()
        lines = original.splitlines(keepends=True)
        lines[number] = line
        waited = _time_until_told(project, file, "".join(lines), longest=PATIENCE * suite)
        print(f"  {file.name}:{number + 1}: {f'{waited:.1f} s' if waited else 'no break'}", flush=True)
        _stop_the_check(project)
        file.write_text(original)
        shutil.rmtree(home)
        shutil.copytree(base / "history", home, symlinks=True)
        if waited:
            shares.append(waited / suite)
        if len(shares) == BREAKS:
            break
    soon = sum(share <= 1 / 3 for share in shares)
    report("breaks told within a third of the suite's time", soon, f"of {len(shares)}", at_least=8)
    report("median time until told", statistics.median(shares), "of the suite's")


def _mutants(folder):
    chance, by_file = random.Random(1), {}
    for file in sorted(folder.rglob("*.py")):
        found = [
            (file, number, line.replace(old, new, 1))
            for number, line in enumerate(file.read_text().splitlines(keepends=True))
            for old, new in MUTATIONS
            if CODE.fullmatch(line) and old in line
        ]
        if found:
            by_file[file] = chance.sample(found, len(found))
    while by_file:
        file = chance.choice(list(by_file))
        yield by_file[file].pop()
        if not by_file[file]:
            del by_file[file]


def _time_until_told(project, file, text, longest):
    """Play a turn that writes a file. Gives None if the check ends with no news."""

    def hears(event, **fields):
        payload = {"hook_event_name": event, "session_id": "trial", "cwd": str(project.root), **fields}
        return "passed at sp-" in project.run(TM, "hook", "run", "claude-code", stdin=json.dumps(payload))

    hears("UserPromptSubmit", prompt="Tidy up")
    call = {"tool_name": "Bash", "tool_input": {"command": "edit"}, "tool_use_id": "edit"}
    hears("PreToolUse", **call)
    file.write_text(text)
    hears("PostToolUse", **call, tool_response={})
    started = time.perf_counter()
    told, is_running = hears("Stop"), True
    while not told and is_running:
        if time.perf_counter() - started > longest:
            return longest
        time.sleep(0.5 if time.perf_counter() - started < longest / 5 else 2)
        is_running = _worker(project) is not None
        told = hears("UserPromptSubmit", prompt="Go on")
    return time.perf_counter() - started if told else None


def _worker(project):
    with open_project(str(project.root), project.env, lock_against_gc=False) as opened:
        activity = state.CHECK_RUNNING.get(opened.store)
    return activity.process if activity else None


def _stop_the_check(project):
    with suppress(psutil.NoSuchProcess):
        if number := _worker(project):
            worker = psutil.Process(number)
            processes = [worker, *worker.children(recursive=True)]
            worker.terminate()
            psutil.wait_procs(processes, timeout=5)
