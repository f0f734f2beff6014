"""Bisect on simulated flaky checks over 128 versions, against git_bayesect, which it downloads."""

import random
import statistics
from itertools import count

from tm.model.run import Run, Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.model.tests import TestCounts, TestReport, TestResult, TestStatus
from tm.search.bisect import Bisect, BisectPlan
from tm.search.goal import TestGoal

VERSIONS = 128
SEARCHES = 200
CASES = {
    "a steady test": (0, 1, 0),
    "the same test flakes 10%": (0.1, 1, 0),
    "the same test flakes 30%": (0.3, 1, 0),
    "another test flakes 30%": (0, 1, 0.3),
    "the bug shows in 30%": (0, 0.3, 0),
    "nothing broke, and a test flakes 30%": (0.3, 0.3, 0),
}
"""How often the goal's test fails before the culprit and from it on, and how often another test fails."""


def run_of(position, fails, other_fails):
    statuses = {"goal": fails, "other": other_fails}
    results = {
        id: TestResult(id, TestStatus.FAILED if bad else TestStatus.PASSED) for id, bad in statuses.items()
    }
    failed = fails + other_fails
    verdict, cause = (Verdict.FAIL, VerdictCause.FAILED) if failed else (Verdict.PASS, VerdictCause.PASSED)
    counts = TestCounts(2 - failed, failed, 0)
    run = Run(verdict=verdict, cause=cause, tests=counts, report=TestReport(lambda: results), certified=True)
    return RunView.of(str(position), run)


def with_tm(chance, culprit, before, after, other):
    """Give the version that is blamed and the number of runs. The user has seen the bad end fail."""
    runs = count()

    def check(position, effort, upcoming=()):
        next(runs)
        return run_of(position, chance() < (after if position >= culprit else before), chance() < other)

    goal = TestGoal((TestResult("goal", TestStatus.FAILED),))
    plan = BisectPlan(recorded={VERSIONS: [run_of(VERSIONS, True, False)]})
    found = Bisect(range(VERSIONS + 1), check, goal, plan).run()
    return next(iter(found.candidates), None), next(runs)


def simulate(search, rates):
    right, wrong, runs = 0, 0, []
    for seed in range(SEARCHES):
        generator = random.Random(seed)
        culprit = generator.randint(1, VERSIONS)
        blamed, used = search(generator.random, culprit, *rates)
        expected = culprit if rates[0] != rates[1] else None
        right += blamed == expected
        wrong += blamed not in (expected, None)
        runs.append(used)
    return 100 * right / SEARCHES, 100 * wrong / SEARCHES, statistics.mean(runs)


def measure(base):
    for name, rates in CASES.items():
        print(name, simulate(with_tm, rates), flush=True)
