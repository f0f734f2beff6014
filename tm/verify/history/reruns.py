"""Run a failure again, so that nothing is blamed on a chance result."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tm.model.run import Effort, Run, Verdict
from tm.model.tests import TestResult, TestStatus
from tm.project.versions import Version
from tm.search.goal import Answer, CheckGoal, TestGoal
from tm.store import reports
from tm.store.store import Store
from tm.verify.checks import Checks
from tm.verify.history.records import Checked

_FEWEST = 2


class Patience(NamedTuple):
    """How often to repeat: always twice, up to `usual` times within `seconds`, and more if it is quick."""

    usual: int
    seconds: float
    most: int


BEFORE_BLAMING = Patience(usual=6, seconds=10, most=12)
"""A test that fails three times in ten survives six repeats less than once in a thousand."""
BEFORE_SEARCHING = Patience(usual=4, seconds=3, most=4)
"""A search repeats the runs that its answer rests on as well."""
_QUICK_SECONDS = 1.5


def steady_tests(
    store: Store, checks: Checks, now: Checked, tests: Sequence[TestResult], patience: Patience
) -> list[TestResult]:
    """Give those of a run's failed tests that fail every time, and record the others as flaky.

    They are repeated alone first. One that passes alone may fail only after another test, so it is then
    repeated with the whole check.
    """
    if not tests:
        return []
    goal = TestGoal(tuple(tests))
    alone: dict[str, set[TestStatus | None]] = {test.id: set() for test in tests}
    for run in _repeats(checks, now.version, Effort.REPEAT, tests, patience):
        for id, status in goal.statuses(run).items():
            alone[id].add(status)
        flaky = {id for id, seen in alone.items() if seen >= {TestStatus.PASSED, TestStatus.FAILED}}
        reports.mark_flaky(store, flaky)
        if len(flaky) == len(alone):
            break
    steady = {id for id, seen in alone.items() if TestStatus.FAILED in seen} - flaky
    doubtful = alone.keys() - steady - flaky
    for run in _repeats(checks, now.version, _as_before(now.run), (), patience) if doubtful else ():
        statuses = goal.statuses(run)
        if not (doubtful := {id for id in doubtful if statuses[id] != TestStatus.PASSED}):
            break
    return [test for test in tests if test.id in steady | doubtful]


def fails_steadily(checks: Checks, now: Checked, patience: Patience) -> bool:
    """Say whether a check that failed with no test to blame fails every time."""
    if now.run.verdict == Verdict.ERROR:  # Each repeat of a hang costs the whole time limit.
        patience = Patience(usual=1, seconds=0, most=1)
    goal = CheckGoal(now.run)
    repeats = _repeats(checks, now.version, _as_before(now.run), (), patience)
    return all(goal.judge(run) != Answer.GOOD for run in repeats)


def _as_before(run: Run) -> Effort:
    return Effort.RERUN if run.certified else Effort.REPEAT


def _repeats(
    checks: Checks, version: Version, effort: Effort, only: Sequence[TestResult], patience: Patience
) -> Iterator[Run]:
    started = time.monotonic()
    for done, run in enumerate(checks.repeats(version, effort, only, patience.most), 1):
        yield run
        allowed = patience.seconds if done < patience.usual else _QUICK_SECONDS
        if done >= _FEWEST and time.monotonic() - started + run.seconds > allowed:
            return
