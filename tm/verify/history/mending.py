"""Work out what to search for when the question is which change mended something."""

from collections.abc import Sequence
from dataclasses import dataclass

from tm.model.run import Effort, Run
from tm.model.run_view import RunView
from tm.model.tests import TestResult, TestStatus
from tm.project.project import Project
from tm.project.versions import Version
from tm.search.gallop import gallop
from tm.search.goal import Answer, CheckGoal, Goal, TestGoal, failed_tests, is_testable, results_of
from tm.verify.checks import Checks
from tm.verify.history.probing import Probes
from tm.verify.history.records import Checked, checked_before
from tm.verify.history.spans import Spans
from tm.verify.history.targets import Target, pick_tests

_OPPOSITE = {Answer.GOOD: Answer.BAD, Answer.BAD: Answer.GOOD, Answer.UNKNOWN: Answer.UNKNOWN}


@dataclass(frozen=True)
class _Reversed:
    """Calls good what a goal calls bad, so that the first "bad" version is the first that works."""

    goal: Goal

    @property
    def tests(self) -> tuple[TestResult, ...]:
        return self.goal.tests

    def judge(self, run: Run) -> Answer:
        return _OPPOSITE[self.goal.judge(run)]

    def fails_alike(self, run: Run) -> bool:
        return True


@dataclass(frozen=True)
class _ShowsAMendedFailure:
    today: RunView
    among: set[str]
    """The tests that count, if not all do."""
    tests: tuple[TestResult, ...] = ()

    def goal_at(self, run: Run) -> Goal | None:
        """Give what fails in a run and works today, if anything does."""
        failed = TestGoal(tuple(t for t in failed_tests(run) if not self.among or t.id in self.among))
        statuses = failed.statuses(self.today)
        if mended := tuple(test for test in failed.tests if statuses[test.id] == TestStatus.PASSED):
            return TestGoal(mended)
        is_mended = not run.went_well and is_testable(run) and self.today.went_well
        return CheckGoal(run) if is_mended and not self.among else None

    def judge(self, run: Run) -> Answer:
        return Answer.GOOD if self.goal_at(run) else Answer.BAD

    def fails_alike(self, run: Run) -> bool:
        return True


def target_for_a_fix(
    project: Project,
    checks: Checks,
    spans: Spans,
    broken: Version | None,
    mended: Version,
    named: Sequence[str],
) -> Target:
    """Give a target whose "good" end is a version that was still broken: by default, the newest known."""
    today = checks(mended, Effort.QUICK)
    among = {test.id for test in pick_tests(today, named)} if named else set()
    wanted = _ShowsAMendedFailure(today, among)
    if not today.went_well and not results_of(today):
        return Target(today, why_none=f"{today.id} does not pass, so there is no fix to find.")
    if not broken:
        recorded = checked_before(project, checks.check_key, mended)
        broken = next((each.version for each in recorded if wanted.goal_at(each.run)), None)
    broken = broken or gallop(spans.save_points_before(mended), checks, wanted)
    broken = broken or gallop(spans.commits_before(mended), checks, wanted)
    if not broken or not (goal := wanted.goal_at(then := checks(broken, Effort.QUICK))):
        where = f"at {broken.id}" if broken else "in any version that was tried"
        return Target(today, why_none=f"Nothing that works at {today.id} failed {where}.")
    probes = Probes(project.store, checks, Checked(broken, then))
    probes.choose(goal.tests)
    return Target(today, _Reversed(goal), broken, _Reversed(goal), probes=probes)
