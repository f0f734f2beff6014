"""What an agent hears through the hooks, over 40 scripted turns on a suite that is red and flaky.

Downloads toolz and pytest from your package registry. Two old failures are added to toolz's tests, and one
test that fails 30% of the time. The settings are the defaults, and no turn waits for the background check
any longer than the hooks make it.
"""

import json
import random
import re
import statistics
import sys
import tarfile
import time
from typing import NamedTuple

from bench import TM, Workspace, report, seconds

TURNS = 40
SECONDS_OF_A_STEP = 1
TURNS_UNTIL_MENDED = 4
TROUBLE = """import random

def test_old_one():
    assert 1 + 1 == 3

def test_old_two():
    raise KeyError("name")

def test_by_chance():
    assert random.SystemRandom().random() >= 0.3
"""


class Edit(NamedTuple):
    """Replace a text in a file. With no old text, add to its end."""

    path: str
    old: str
    new: str

    def reversed(self):
        return Edit(self.path, self.new, self.old)


ITER, DICT, RECIPES = "toolz/itertoolz.py", "toolz/dicttoolz.py", "toolz/recipes.py"
BREAKS = {
    3: Edit(ITER, "return itertools.islice(seq, 0, None, n)", "return itertools.islice(seq, 1, None, n)"),
    9: Edit(RECIPES, "return frequencies(map(key, seq))", "return frequencies(set(map(key, seq)))"),
    10: Edit(ITER, "return tail(1, seq)[0]", "return tail(2, seq)[0]"),
    16: Edit(DICT, "keys, lambda x: value, value, factory)", "keys, lambda x: x, value, factory)"),
    22: Edit(ITER, "return sum(1 for i in seq)", "return sum(2 for i in seq)"),
    24: Edit(ITER, "heapq.nlargest(k, seq, key=key)", "heapq.nsmallest(k, seq, key=key)"),
    30: Edit(RECIPES, "def partitionby(func, seq):", "def partitionby(func, seq)"),
    36: Edit(ITER, "return itertools.islice(seq, 0, None, n)", "return itertools.islice(seq, 0, 1, n)"),
}
"""By turn. Some overlap, one stops the package from loading, and the last breaks the first's test again."""


def measure(base):
    agent, chance = ScriptedAgent(_project(base)), random.Random(1)
    culprits = {}
    for turn in range(1, TURNS + 1):
        steps = [edit for _ in range(chance.randint(1, 3)) for edit in _harmless(chance, turn)]
        if broken := BREAKS.get(turn - TURNS_UNTIL_MENDED):
            steps.append(broken.reversed())
        if turn in BREAKS:
            steps.insert(position := chance.randint(0, len(steps)), BREAKS[turn])
            culprits[_name(turn, position + 1)] = turn
        agent.play(turn, steps)
    agent.hear_the_rest()

    named = {}
    for turn, text in agent.heard:
        for step in re.findall(r"turn-\d+-step-\d+", text):
            named.setdefault(step, turn)
    notices = sum(len(re.findall(r"passed at sp-\d+ (?:and )?now", text)) for _, text in agent.heard)
    trouble = sum(bool(re.search("test_old_|test_by_chance", text)) for _, text in agent.heard)
    calls = agent.project.tm("stats")["calls"]
    counted = {call["command"] for call in calls if call["why"] == "it broke the check"}
    right, wrong = named.keys() & culprits, sorted((named.keys() | counted) - culprits.keys())
    missed = " ".join(sorted(culprits.keys() - right))
    report("breaks reported with the right step", len(right), "of 8", at_least=len(BREAKS), detail=missed)
    report("other steps blamed, in notices or stats", len(wrong), "steps", at_most=0, detail=" ".join(wrong))
    report("notices of a break", notices, "notices", at_most=len(BREAKS))
    report("notices that name an old failure or the flaky test", trouble, "notices", at_most=0)
    report("latest naming of a step", max((named[s] - culprits[s] for s in right), default=0), "turns on")
    report("median wait at a turn's end", statistics.median(agent.waits), "s")


def _project(base):
    project, wheels = Workspace(base, "toolz"), base / "wheels"
    download = sys.executable, "-m", "pip", "download"
    project.run(*download, "--dest", wheels, "pytest")
    project.run(*download, "--no-deps", "--no-binary", ":all:", "toolz==1.0.0", cwd=base)
    with tarfile.open(next(base.glob("toolz-*gz"))) as archive:
        archive.extractall(base / "unpacked", filter="data")
    project.root.rmdir()
    next((base / "unpacked").iterdir()).rename(project.root)
    (project.root / "toolz/tests/test_trouble.py").write_text(TROUBLE)
    (base / "home").mkdir()
    project.env["HOME"] = str(base / "home")
    setup = f"python3 -m venv .venv && .venv/bin/pip install --no-index --find-links {wheels} pytest"
    return project.fill(0).init(setup=setup, command=".venv/bin/python -m pytest", readPaths=[str(wheels)])


def _harmless(chance, turn):
    """Pick work that leaves every test as it was. The last kind is broken between its two steps."""
    name = f"extra_{turn}_{chance.randrange(10**6)}"
    test = f"\n\ndef test_{name}():\n    from toolz.utils import {name}\n    assert {name}() == {turn}\n"
    function = Edit("toolz/utils.py", "", f"\n\ndef {name}():\n    return {turn}\n")
    return chance.choice(
        [
            [Edit("README.rst", "", f"\nA note on {name}.\n")],
            [Edit(chance.choice([ITER, DICT, RECIPES]), "", f"# {name}\n")],
            [Edit("toolz/tests/test_trouble.py", "", f"# {name}\n")],
            [function, Edit("toolz/tests/test_utils.py", "", test)],
            [Edit("toolz/tests/test_utils.py", "", f"from toolz.utils import {name}\n"), function],
        ]
    )


def _name(turn, step):
    return f"turn-{turn}-step-{step}"


class ScriptedAgent:
    """Sends Claude Code's payloads, and keeps what is said to the agent with the turn in which it came."""

    def __init__(self, project):
        self.project = project
        self.heard = []
        self.waits = []
        self._turn = 0

    def play(self, turn, edits):
        self._turn = turn
        self._send("UserPromptSubmit", prompt=f"Do task {turn}")
        for number, edit in enumerate(edits, 1):
            name = _name(turn, number)
            call = {"tool_name": "Bash", "tool_input": {"command": name}, "tool_use_id": name}
            time.sleep(SECONDS_OF_A_STEP)
            self._send("PreToolUse", **call)
            text = (file := self.project.root / edit.path).read_text()
            assert not edit.old or text.count(edit.old) == 1, edit
            file.write_text(text.replace(edit.old, edit.new) if edit.old else text + edit.new)
            self._send("PostToolUse", **call, tool_response={})
        self.waits.append(seconds(lambda: self._send("Stop")))

    def hear_the_rest(self):
        while self.project.tm("status")["running"]:
            time.sleep(1)
        self._send("UserPromptSubmit", prompt="Is there anything else?")

    def _send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "trial", "cwd": str(self.project.root), **fields}
        output = self.project.run(TM, "hook", "run", "claude-code", stdin=json.dumps(payload))
        answer = json.loads(output or "{}")
        if text := answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext"):
            self.heard.append((self._turn, text))
