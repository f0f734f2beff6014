"""What it costs to collect each test's result: a check's time, tm's memory, and room in the store."""

import gzip
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import Workspace, report, seconds
from tm.model.run import Run, Verdict, VerdictCause
from tm.model.settings import Settings
from tm.model.tests import TestReport, TestResult, TestStatus
from tm.operations.opening import open_project
from tm.secrets.redaction import Redactor
from tm.store import runs
from tm.verify.results.collector import Collector
from tm_sandbox.protocol import Places

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
UNITTEST = f"{sys.executable} -m unittest"
TESTS_IN_A_FILE = 100


def measure(base):
    _time(Workspace(base, "no-tests"), "a Python that runs no test", f"{sys.executable} -c pass")
    for runner, command in ("pytest", PYTEST), ("unittest", UNITTEST):
        for tests, work in (5000, 0), (1000, 100_000):
            project = _suite(Workspace(base, f"{runner}-{tests}-{work}"), tests, work)
            _time(project, f"{runner}, {tests:,} {'working' if work else 'empty'} tests", command)
    _memory(Workspace(base, "memory"))
    _room(Workspace(base, "room"))


def _suite(project, tests, work=0):
    """Write tests that both runners can run. Each adds up `work` numbers."""
    for file in range(tests // TESTS_IN_A_FILE):
        methods = "".join(
            f"    def test_the_total_is_right_for_cart_{number}(self): sum(range({work}))\n"
            for number in range(TESTS_IN_A_FILE)
        )
        text = f"import unittest\nclass CheckoutTests(unittest.TestCase):\n{methods}"
        (project.root / f"test_part_{file}.py").write_text(text)
    return project


def _time(project, what, command):
    """Compare a command with the same one watched, from preparing the readers to the redacted report."""
    env = project.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(env, output=lambda _: None):
        done = subprocess.run(command, shell=True, cwd=project.root, env=env, check=True, capture_output=True)
        output(done.stdout + done.stderr)

    def watched():
        scratch, added = Path(tempfile.mkdtemp(dir=project.base)), dict(env)
        (scratch / "home").mkdir()
        places = Places(copy=project.root, home=scratch / "home", tmp=scratch)
        collector = Collector(Settings(command=command), scratch, places, added, ())
        run(added, collector.add_output)
        found = collector.finish(Redactor())
        assert (found[1].passed if found else 0) == len(list(project.root.glob("*.py"))) * TESTS_IN_A_FILE

    rounds = [(_cost(watched), _cost(lambda: run(env))) for _ in range(6)][1:]
    for index, clock in enumerate(("time", "CPU time")):
        bare = statistics.median(plain[index] for _, plain in rounds)
        added = statistics.median(with_tm[index] - plain[index] for with_tm, plain in rounds)
        report(
            f"{clock} added to {what}", added, "s", at_most=max(0.2, bare * 0.05), detail=f"of {bare:.2f} s"
        )


def _cost(action):
    """Give the seconds that an action takes, and the CPU seconds of this process and its children."""

    def used():
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = used()
    return seconds(action), used() - before


def _memory(project):
    """The check only copies the report of a real run, since the runner's own memory would hide tm's."""
    _suite(project, 50_000)
    scratch, env = project.base / "real", dict(project.env)
    (scratch / "home").mkdir(parents=True)
    places = Places(copy=project.root, home=scratch / "home", tmp=scratch)
    Collector(Settings(command=UNITTEST), scratch, places, env, ())
    subprocess.run(UNITTEST, shell=True, cwd=project.root, env=env, check=True, capture_output=True)
    (events,) = scratch.glob("home/*/python/events/*")
    (project.root / "events.gz").write_bytes(gzip.compress(events.read_bytes()))
    project.init(command="cp events.gz ~/.tm-*/python/events/ && gunzip ~/.tm-*/python/events/*")
    report("peak memory of tm verify, 50,000 tests", project.peak_megabytes("verify"), "MB", at_most=100)
    assert project.tm("verify")["tests"]["passed"] == 50_000


def _room(project):
    """In every run the times differ and five tests fail, and every tenth run has a new test."""
    chance = random.Random(1)
    project.init().tm("verify")
    times = {
        f"tests/test_{n // 25}.py::test_{chance.randbytes(12).hex()}": chance.lognormvariate(-5, 2)
        for n in range(5000)
    }

    def results():
        failing = chance.sample(sorted(times), 5)
        for id, usual in times.items():
            result = TestResult(
                id, TestStatus.PASSED, usual * chance.uniform(0.7, 1.5), id.partition("::")[0]
            )
            if id in failing:
                message, frames = chance.randbytes(100).hex(), (f"{result.file}:10", "shop/cart.py:11")
                result = result._replace(status=TestStatus.FAILED, message=message, frames=frames)
            yield id, result

    def megabytes():
        return sum(path.stat().st_size for path in project.base.glob("tm-home/**/*") if path.is_file()) / 1e6

    before = megabytes()
    with open_project(str(project.root), project.env, lock_against_gc=False) as opened:
        for number in range(1000):
            if number % 10 == 0:
                times[f"tests/test_{chance.randrange(200)}.py::test_new_{number}"] = 0.01
            found = TestReport(lambda: dict(results()))
            run = Run(
                verdict=Verdict.FAIL,
                cause=VerdictCause.FAILED,
                isolation="bubblewrap",
                tests=found.counts(complete=True),
                report=found,
                failing_tests=tuple(found.having(TestStatus.FAILED)),
            )
            runs.record(opened.store, runs.RunKey(str(number), "check", "world"), run)
    report("1,000 runs of 5,000 tests in the store", megabytes() - before, "MB", at_most=20)
