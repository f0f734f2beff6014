"""Sort a run's failing and missing tests by what they did in earlier runs."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice

from tm.model.errors import DamagedError
from tm.model.run import Run, Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.model.tests import TestResult, TestStatus
from tm.project.versions import Version
from tm.search.goal import Answer, CheckGoal, TestGoal, failed_tests, is_testable, results_of
from tm.stacks import profiles
from tm.store import reports
from tm.store.reader import Reader
from tm.store.store import Store
from tm.verify.history.records import Checked
from tm.verify.history.renames import renamed_tests, text_of

_MOST_REPORTS_READ = 30
_RAN_TO_THE_END = (VerdictCause.PASSED, VerdictCause.NOTHING_PASSED)


@dataclass
class Comparison:
    baseline: Version | None = None
    regressed: dict[str, Version] = field(default_factory=dict)
    """For each, the newest version at which it is known to have passed."""
    former_ids: dict[str, str] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    worked_at: Version | None = None
    """Where no test accounts for the failure, the newest version that is known to have got past it."""

    def shown_in(self, run: RunView) -> RunView:
        return replace(
            run,
            baseline=self.baseline.id if self.baseline else None,
            regressed=tuple(self.regressed),
            lost=tuple(self.lost),
            unreached=tuple(self.unreached),
            old_failures=tuple(self.old),
            new_failures=tuple(self.new),
            flaky_tests=tuple(self.flaky),
        )


def compare(
    store: Store,
    now: Checked,
    earlier: list[Checked],
    older: Iterable[Checked] = (),
    *,
    sparing_flaky: bool = True,
) -> Comparison:
    """Compare a run with earlier ones, which are listed newest first and end with the baseline.

    `older` are those before the baseline. They are read only for tests that it skipped.
    """
    known_flaky = reports.flaky(store) if sparing_flaky else frozenset()
    failed = failed_tests(now.run)
    found = Comparison(flaky=[test.id for test in failed if test.id in known_flaky])
    reported = [each for each in earlier if each.run.tests]
    # A PASS with no report does not say which tests there were.
    if reported and (earlier[-1].run.tests or earlier[-1].run.verdict != Verdict.PASS):
        _sort_failures(store, now, reported, [test for test in failed if test.id not in known_flaky], found)
        _look_past_skips(reported[-1], older, failed, found)
        _note_unreached(store, now, reported, found)
        lost = [
            id
            for then in dict.fromkeys([0, len(reported) - 1])
            for id in lost_tests(store, reported[then], now)
        ]
        found.lost = list(dict.fromkeys(lost))
        if now.run.tests or found.lost:
            found.baseline = reported[-1].version
    is_explained = found.regressed or found.new or (found.flaky and now.run.verdict != Verdict.ERROR)
    if not is_explained and now.run.cause not in _RAN_TO_THE_END:
        goal = CheckGoal(now.run)
        better = (each.version for each in earlier if goal.judge(each.run) == Answer.GOOD)
        found.worked_at = next(better, None) if is_testable(now.run) else None
    return found


def _sort_failures(
    store: Store, now: Checked, reported: list[Checked], failed: list[TestResult], found: Comparison
) -> None:
    """Go back through the reports until each failing test has passed, or the baseline is reached."""
    unsettled, unborn, reads = {test.id: test for test in failed}, set[str](), 0
    failed_then: set[str] = set()
    for then in reported:
        is_baseline = then is reported[-1]
        # The run's own record names its first failures, which mostly saves reading its report.
        failed_then = unsettled.keys() & then.run.failing_tests
        asked = unsettled.keys() - failed_then - (set() if is_baseline else unborn)
        if not asked or (reads >= _MOST_REPORTS_READ and not is_baseline):
            continue
        reads += 1
        if absent := asked - results_of(then.run).keys():
            renamed = renamed_tests(store, then, now, with_other_cases=False)
            found.former_ids |= {id: renamed[id] for id in absent & renamed.keys()}
        goal = TestGoal(tuple(test for id, test in unsettled.items() if id in asked), found.former_ids)
        for id, status in goal.statuses(then.run).items():
            if status == TestStatus.PASSED:
                found.regressed[id] = then.version
                del unsettled[id]
            elif status == TestStatus.FAILED:
                failed_then.add(id)
            elif not status and then.run.tests and then.run.tests.complete:
                unborn.add(id)
    found.old = [id for id in unsettled if id in failed_then]
    found.new = [id for id in unsettled if id not in failed_then]


def _look_past_skips(
    baseline: Checked, older: Iterable[Checked], failed: list[TestResult], found: Comparison
) -> None:
    """A test that the baseline skipped has regressed if it passed when it last ran."""
    new = set(found.new)
    goal = TestGoal(tuple(test for test in failed if test.id in new), found.former_ids)
    skipped = {id for id, status in goal.statuses(baseline.run).items() if status == TestStatus.SKIPPED}
    for then in islice(older, _MOST_REPORTS_READ) if skipped else ():
        for id, status in goal.statuses(then.run).items():
            if id in skipped and status in (TestStatus.PASSED, TestStatus.FAILED):
                skipped.remove(id)
                if status == TestStatus.PASSED:
                    found.regressed[id] = then.version
        if not skipped:
            break
    found.new = [id for id in found.new if id not in found.regressed]


def _note_unreached(store: Store, now: Checked, reported: list[Checked], found: Comparison) -> None:
    """Find the tests that did not get to run. A failure of their set-up is then no new test."""
    if not now.run.tests or now.run.probe or now.run.cause in _RAN_TO_THE_END:
        return
    fresh = {*found.new, *found.regressed}
    whole = (each for each in reported if each.run.tests and each.run.tests.complete and not each.run.probe)
    then = next((each for each in whole if fresh.isdisjoint(each.run.failing_tests)), reported[-1])
    if not (missing := unreached_tests(store, then, now)):
        return
    results, definition = results_of(now.run), profiles.test_definitions()
    with Reader(store) as reader:
        text = cache(partial(text_of, reader))

        def is_deleted(test: TestResult) -> bool:
            name = re.split(r" > |::|\.", test.id.partition("[")[0])[-1]
            return name in text(then.version, test.file) and name not in text(now.version, test.file)

        found.unreached = [test.id for test in missing if not is_deleted(test)]
        unknown = {test.file for test in missing if not is_deleted(test) and not _has_run(test.id, now.run)}

        @cache
        def holds_only_its_own_tests(path: str) -> bool:
            if path in unknown or path == ".":
                return False
            lines = text(now.version, path).splitlines()
            return not lines or any(definition.search(line[:500]) for line in lines)

        found.new = [id for id in found.new if not unknown or holds_only_its_own_tests(results[id].file)]


def unreached_tests(store: Store, then: Checked, now: Checked) -> list[TestResult]:
    """List the tests that passed then, and that a failure now keeps the check itself from running."""
    results, apart = results_of(now.run), set(now.run.tried_apart)
    passed = [test for test in results_of(then.run).values() if test.status == TestStatus.PASSED]
    stopped = _files_that_stopped(now.run)
    missing = [
        test
        for test in passed
        if test.id not in results
        or (test.file in apart and results[test.id].status == TestStatus.PASSED)
        or (test.file in stopped and results[test.id].status == TestStatus.SKIPPED)
    ]
    if not missing:
        return []
    accounted_for = {*renamed_tests(store, then, now).values(), *lost_tests(store, then, now)}
    return [test for test in missing if test.id not in accounted_for]


def _has_run(id: str, run: Run) -> bool:
    result = results_of(run).get(id)
    return bool(result and result.status != TestStatus.SKIPPED)


def _files_that_stopped(run: Run) -> set[str]:
    """Give the files in which a runner may have marked tests as skipped because of a failure."""
    return {test.file for test in failed_tests(run)} if run.tests and not run.tests.complete else set()


def lost_tests(store: Store, then: Checked, now: Checked) -> list[str]:
    """List the tests that ran then, and are now skipped or gone. One that was only renamed is not lost."""
    results = results_of(now.run)
    if not now.run.tests and now.run.verdict != Verdict.PASS:
        return []
    ran = [
        t for t in results_of(then.run).values() if t.status != TestStatus.SKIPPED and not t.is_load_failure
    ]
    missing = [test for test in ran if not _has_run(test.id, now.run)]
    if not missing:
        return []
    new_ids = {old: new for new, old in renamed_tests(store, then, now).items()}
    would_have_run = _files_that_were_reached(store, then, now, {test.file for test in missing})
    stopped = _files_that_stopped(now.run)
    return [
        test.id
        for test in missing
        if (
            result.status == TestStatus.SKIPPED and result.file not in stopped
            if (result := results.get(new_ids.get(test.id, test.id)))
            else test.file in would_have_run
        )
    ]


def _files_that_were_reached(store: Store, then: Checked, now: Checked, files: set[str]) -> set[str]:
    """Pick the files whose tests are not absent merely because a failure stopped the check early."""
    run = now.run
    if run.cause in _RAN_TO_THE_END:
        return files
    if not run.tests or not run.tests.complete or run.verdict == Verdict.ERROR:
        return set()
    if run.tests.failed and set(run.failing_tests) <= set(then.run.failing_tests):
        return files
    reached = files & {test.file for test in results_of(run).values()}
    with suppress(DamagedError), Reader(store) as reader:
        old, new = then.version.manifest.tree, now.version.manifest.tree
        reached |= {
            path for path in files if path and reader.entry(old, path) and not reader.entry(new, path)
        }
    return reached
