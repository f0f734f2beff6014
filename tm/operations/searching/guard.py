"""Decide whether a rescue's trial will do: it meets the goal, and leaves the project no worse than it is."""

from dataclasses import dataclass

from tm.model.run import Verdict, VerdictCause
from tm.model.tests import TestStatus
from tm.project.project import Project
from tm.search.goal import Answer, TestGoal, failed_tests, results_of
from tm.store import reports
from tm.verify.checks import Checks
from tm.verify.history.comparing import lost_tests
from tm.verify.history.records import Checked
from tm.verify.history.reruns import BEFORE_SEARCHING, steady_tests
from tm.verify.history.targets import Target


@dataclass(frozen=True)
class Finding:
    mends: bool
    """What the search is after no longer fails, and the check gets as far as it does today."""
    breaks: tuple[str, ...] = ()
    """Tests that it makes fail."""
    loses: tuple[str, ...] = ()
    """Tests that run today, and not in the trial."""

    def will_do(self, *, losing_tests: bool = False) -> bool:
        return self.mends and not self.breaks and (losing_tests or not self.loses)


class Guard:
    def __init__(
        self, project: Project, checks: Checks, target: Target, today: Checked, good: Checked
    ) -> None:
        self._store = project.store
        self._checks = checks
        self._goal = target.goal
        self._today = today
        self._good = good
        self._seen_steady: set[str] = set()

    def judge(self, trial: Checked, *, reverses_tests: bool) -> Finding:
        """With `reverses_tests`, a test of the goal need not be there to count as mended."""
        run = trial.run
        lost = tuple(lost_tests(self._store, self._today, trial)) if self._today.run.tests else ()
        if isinstance(self._goal, TestGoal):
            statuses = self._goal.statuses(run)
            may_go = reverses_tests or run.verdict == Verdict.PASS
            mends = all(
                status == TestStatus.PASSED or (status != TestStatus.FAILED and (may_go or id in lost))
                for id, status in statuses.items()
            )
            lost = tuple(
                dict.fromkeys([*lost, *(id for id in statuses if statuses[id] != TestStatus.PASSED)])
            )
        else:
            mends = self._goal.judge(run) == Answer.GOOD
        if run.verdict == Verdict.PASS:
            return Finding(mends, loses=lost)
        only_tests_fail = (
            run.cause in (VerdictCause.FAILED, VerdictCause.NOT_GIVEN) and run.tests and run.tests.failed
        )
        if not mends or not only_tests_fail:
            return Finding(mends=False)
        if breaks := self._newly_failing(trial):
            return Finding(mends, breaks, lost)
        # A run that stopped early has not shown that today's passing tests still pass.
        passing = (id for id, test in results_of(self._today.run).items() if test.status == TestStatus.PASSED)
        stopped_early = (
            run.tests and not run.tests.complete and any(id not in results_of(run) for id in passing)
        )
        return Finding(mends and not stopped_early, loses=lost)

    def _newly_failing(self, trial: Checked) -> tuple[str, ...]:
        """List a trial's failures, but for flaky ones, today's, and those that today's run did not get to."""
        today, then = results_of(self._today.run), results_of(self._good.run)
        flaky, new = reports.flaky(self._store), []
        for test in failed_tests(trial.run):
            known = today.get(test.id) or then.get(test.id)
            if test.id not in flaky and (
                known.status != TestStatus.FAILED if known else test.is_load_failure
            ):
                new.append(test)
        if self._seen_steady.isdisjoint(test.id for test in new) and not any(t.is_load_failure for t in new):
            new = steady_tests(self._store, self._checks, trial, new, BEFORE_SEARCHING)
            self._seen_steady.update(test.id for test in new)
        return tuple(test.id for test in new)
