"""Run a failure again, so that nothing is blamed on a chance result."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from math import ceil, log
from typing import NamedTuple

from tm.model.run import Effort, Run, Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.model.tests import TestResult, TestStatus
from tm.project.versions import Version
from tm.search.check import Check
from tm.search.goal import Answer, CheckGoal, Goal, TestGoal, failed_tests, fails_alike
from tm.store import reports
from tm.store.store import Store
from tm.verify.checks import Checks
from tm.verify.history.records import Checked

_TO_DOUBT_CHANCE = 12
"""How often a flaky test must fail in a row to count as broken."""
_TO_DOUBT_ANOTHER_CHANCE = 4
"""The same, where its message is not that of any chance failure."""
_FAILURES_WHEN_QUICK = 6
_FAILURES_WHEN_SLOW = 3
_MOST_PASSES = 30
_BY_CHANCE = 0.005


class Patience(NamedTuple):
    """How often to repeat: `fewest` times, up to `usual` within `seconds`, and more if it is quick."""

    usual: int
    seconds: float
    most: int
    fewest: int = 2


BEFORE_BLAMING = Patience(usual=6, seconds=10, most=12)
"""A test that fails three times in ten survives six repeats less than once in a thousand."""
BEFORE_SEARCHING = Patience(usual=4, seconds=3, most=4)
"""A search repeats the runs that its answer rests on as well."""
_QUICK_SECONDS = 1.5


def steady_tests(
    store: Store, checks: Checks, now: Checked, tests: Sequence[TestResult], patience: Patience
) -> list[TestResult]:
    """Give those of a run's failed tests that fail every time, and record the others as flaky.

    They are repeated alone first. One that passes alone, or fails in another way, may depend on another
    test, so it is then repeated with the whole check. A flaky test that fails every time is trusted again.
    """
    if not tests:
        return []
    known_flaky = reports.flaky(store) & {test.id for test in tests}
    as_by_chance = reports.failing_as_by_chance(store, tests)
    if known_flaky:
        fewest = _TO_DOUBT_CHANCE if as_by_chance else _TO_DOUBT_ANOTHER_CHANCE
        patience = patience._replace(fewest=fewest, most=max(fewest, patience.most))
    goal, passed, alike = TestGoal(tuple(tests)), set[str](), set[str]()
    for run in patient_repeats(checks, now.version, Effort.REPEAT, tests, patience):
        passed |= {id for id, status in goal.statuses(run).items() if status == TestStatus.PASSED}
        alike |= {test.id for test in tests if fails_alike(test, run)}
        reports.mark_flaky(store, flaky := passed & alike, tests)
        if len(flaky | (passed & known_flaky)) == len(tests):
            break
    doubtful = {test.id for test in tests} - alike - (passed & as_by_chance)
    for run in patient_repeats(checks, now.version, _as_before(now.run), (), patience) if doubtful else ():
        statuses = goal.statuses(run)
        if not (doubtful := {id for id in doubtful if statuses[id] != TestStatus.PASSED}):
            break
    steady = (alike - passed) | doubtful
    reports.trust_again(store, steady & known_flaky)
    return [test for test in tests if test.id in steady]


def retry_flaky(store: Store, checks: Checks, now: Checked) -> list[TestResult]:
    """Repeat a run's flaky failures, since such a test can break too. Gives those that now always fail."""
    flaky = reports.flaky(store) if now.run.failing_tests else frozenset()
    tests = [test for test in failed_tests(now.run) if test.id in flaky]
    for run in checks.history(now.version) if tests else ():
        statuses = TestGoal(tuple(tests)).statuses(run)
        tests = [test for test in tests if statuses[test.id] != TestStatus.PASSED]
    return steady_tests(store, checks, now, tests, BEFORE_SEARCHING)


def fails_steadily(checks: Checks, now: Checked, patience: Patience, goal: Goal | None = None) -> bool:
    """Say whether the whole check misses a goal every time. By default that is to get past its failure."""
    if now.run.verdict == Verdict.ERROR:  # Each repeat of a hang costs the whole time limit.
        patience = Patience(usual=1, seconds=0, most=1)
    goal = goal or CheckGoal(now.run)
    repeats = patient_repeats(checks, now.version, _as_before(now.run), (), patience)
    return all(goal.judge(run) != Answer.GOOD for run in repeats)


def failures_since_a_pass(checks: Checks, version: Version) -> list[Run]:
    """List the recorded runs of a version that have failed since it last passed, newest first."""
    return list(takewhile(lambda run: run.verdict == Verdict.FAIL, reversed(checks.history(version))))


def steady_failure(checks: Checks, version: Version, run: RunView) -> RunView | None:
    """Repeat a failure with no report. Gives it with the names in every log, or None if it passes."""
    failures = failures_since_a_pass(checks, version) or [run]
    wanted = _FAILURES_WHEN_QUICK if run.seconds < 1 else _FAILURES_WHEN_SLOW
    for again in checks.repeats(version, _as_before(run), (), max(wanted - len(failures), 0)):
        if again.verdict == Verdict.PASS:
            return None
        failures.append(again)
    names = tuple(name for name in run.failing_tests if all(name in each.failing_tests for each in failures))
    return replace(run, failing_tests=names or run.failing_tests)


class Doubts(NamedTuple):
    """How many runs in a row must agree, where the goal itself has been seen to be flaky."""

    failures: int = 1
    passes: int = 1


NO_DOUBTS = Doubts()
DOUBTS_ABOUT_FAILURES = Doubts(failures=_FAILURES_WHEN_QUICK)


def doubts_about(check: Check[Version], version: Version, goal: Goal) -> Doubts:
    """Repeat a failure that may come and go. A fix must pass more often than it could by chance."""
    failed = 0
    for runs in range(1, BEFORE_BLAMING.most + 1):
        failed += goal.judge(check(version, Effort.REPEAT)) == Answer.BAD
        if failed == runs == _FAILURES_WHEN_SLOW:
            return NO_DOUBTS
    rate = (failed + 0.5) / (BEFORE_BLAMING.most + 2)
    return Doubts(passes=min(ceil(log(_BY_CHANCE) / log(1 - rate)), _MOST_PASSES))


class PatientCheck:
    """A check that does not take a run for an answer while it may be chance."""

    def __init__(self, checks: Check[Version], goal: Goal, doubts: Doubts = NO_DOUBTS) -> None:
        self._checks = checks
        self._goal = goal
        self._needed = {Answer.BAD: doubts.failures, Answer.GOOD: doubts.passes}
        self._steady: set[str] = set()
        self._settled: dict[str, RunView] = {}

    def __call__(
        self, version: Version, effort: Effort, upcoming: Iterable[tuple[Version, Effort]] = (), /
    ) -> RunView:
        if effort == Effort.QUICK and version.content in self._settled:
            return replace(self._settled[version.content], id=version.id)
        run, repeated = self._checks(version, effort, upcoming), 0
        while repeated < max(self._repeats_for(run), self._needed.get(self._goal.judge(run), 1) - 1):
            run, repeated = self._checks(version, Effort.REPEAT), repeated + 1
        if repeated:
            self._settled[version.content] = run
        if repeated and self._goal.judge(run) == Answer.UNKNOWN:
            self._steady.update(set(run.failing_tests) - set(run.flaky_tests))
        return run

    def _repeats_for(self, run: RunView) -> int:
        """With no report, another failure than the goal's hides whether that one is there."""
        if run.tests or run.cause != VerdictCause.FAILED or not run.failing_tests:
            return 0
        if self._goal.judge(run) == Answer.BAD or not self._steady.isdisjoint(run.failing_tests):
            return 0
        if set(run.failing_tests) <= set(run.flaky_tests):
            return BEFORE_BLAMING.most
        return 3 if run.seconds < 1 else 1


def _as_before(run: Run) -> Effort:
    return Effort.RERUN if run.certified else Effort.REPEAT


def patient_repeats(
    checks: Checks, version: Version, effort: Effort, only: Sequence[TestResult], patience: Patience
) -> Iterator[Run]:
    started = time.monotonic()
    for done, run in enumerate(checks.repeats(version, effort, only, patience.most), 1):
        yield run
        allowed = patience.seconds if done < patience.usual else _QUICK_SECONDS
        if done >= patience.fewest and time.monotonic() - started + run.seconds > allowed:
            return
