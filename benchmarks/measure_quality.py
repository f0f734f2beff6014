"""How often a rescue removes the faults and nothing else, in seeded sessions on published projects.

Downloads itsdangerous, sqlparse, zod, pytest and bun. SEEDS=3,17 runs only those sessions.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from bench import report
from published import Shelf
from scripted import Agent, Python, TypeScript

GROUPS = {"seeds used in development": range(40), "seeds held back": range(40, 60)}
TURNS = 12


class Outcome(NamedTuple):
    is_exact: bool
    is_worse: bool
    runs: int


def measure(base):
    shelf = Shelf(base)
    shelf.pip("pytest==8.3.5", "freezegun==1.5.1")
    shelf.npm("bun@1.5.0")
    for release in PROJECTS:
        shelf.source(release)
    only = {int(seed) for seed in os.environ.get("SEEDS", "").split(",") if seed}
    for name, seeds in GROUPS.items():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = list(pool.map(partial(session, shelf), [s for s in seeds if not only or s in only]))
        if outcomes:
            exact = sum(each.is_exact for each in outcomes)
            runs = statistics.median(each.runs for each in outcomes)
            detail = f"({exact} of {len(outcomes)}; a median of {runs:g} runs)"
            report(f"exact rescues, {name}", 100 * exact / len(outcomes), "%", at_least=90, detail=detail)
            report(f"worse than before, {name}", sum(each.is_worse for each in outcomes), "", at_most=0)


def itsdangerous(shelf, root):
    command = f"{shelf.python} -m pytest -q -rfEp --tb=line -p no:cacheprovider -o pythonpath=src"
    return command, Python("src/itsdangerous", "itsdangerous", "tests/test_itsdangerous")


def sqlparse(shelf, root):
    return f"{shelf.python} -m pytest -q -rfEp --tb=line -p no:cacheprovider", Python(
        "sqlparse", "sqlparse", "tests"
    )


def zod(shelf, root):
    """Keep the TypeScript source of its version 3, with the tests that need nothing else."""
    for folder in ("v3", "v4", "v4-mini", "src/v4", "src/v4-mini", "src/v3/benchmarks"):
        shutil.rmtree(root / folder)
    for path in root.glob("src/v3/tests/language-server*"):
        path.unlink()
    (root / "package.json").write_text('{"type": "module"}')
    (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": {"paths": {"zod/v3": ["./src/v3"]}}}))
    return f"{shelf.node_bin}/bun test", TypeScript("src/v3", "src/v3/tests")


PROJECTS = {"itsdangerous==2.2.0": itsdangerous, "sqlparse==0.5.3": sqlparse, "zod@3.25.76": zod}


def session(shelf, seed):
    release, prepare = list(PROJECTS.items())[seed % len(PROJECTS)]
    project = shelf.project(f"seed-{seed}", release)
    command, language = prepare(shelf, project.root)
    # Steps are saved, and with no command yet none is checked, so the rescue has no verdict to go by.
    project.init(command="")

    def tests(status):
        """Run the suite outside tm, and give the tests with this status. A suite that hangs has none."""
        env = project.env | {"PYTHONDONTWRITEBYTECODE": "1"}
        try:
            done = subprocess.run(command.split(), cwd=project.root, env=env, capture_output=True, timeout=20)
        except subprocess.TimeoutExpired:
            return set()
        output = (done.stdout + done.stderr).decode(errors="replace")
        return set(re.findall(rf"^(?:{status}) (.+?)(?: - .*| \[[\d.]+m?s\])?$", output, re.MULTILINE))

    failing, passing = partial(tests, r"FAILED|ERROR|\(fail\)"), partial(tests, r"PASSED|\(pass\)")
    agent = Agent(project, language, seed, failing)
    faulty = agent.random.sample(range(1, TURNS - 1), agent.random.choice([1, 1, 2]))
    for turn in range(TURNS):
        agent.faulty_turn() if turn in faulty else agent.harmless_turn()
    project.init(command=command, readPaths=[str(shelf.tools)])
    assert agent.faulty_turns, f"seed {seed} has no fault"
    passed_before = passing()
    result = project.tm("rescue", "--apply", "--jobs", "1", check=False)
    faults_gone, strays = agent.judge_folder()
    outcome = Outcome(faults_gone and not strays, not passed_before <= passing(), result.get("executed", 0))
    if not outcome.is_exact or outcome.is_worse:
        print(f"  seed {seed}, {release}: {outcome} {result.get('reason', result)} {strays[:4]}", flush=True)
    return outcome
