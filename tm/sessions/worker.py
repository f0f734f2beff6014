"""Answer one request for a background check: run it, and leave news of what it finds."""

from itertools import islice
from threading import Event

from tm.model.errors import InterruptError
from tm.model.run import Effort, Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.model.tests import TestResult
from tm.model.text import listed
from tm.project import check_queue
from tm.project.project import Project
from tm.project.versions import Version
from tm.search.goal import CheckGoal, TestGoal, failed_tests, is_testable
from tm.sessions import break_notice
from tm.sessions.early_look import EarlyLook
from tm.sessions.reporting import Reporter, point_number
from tm.store import checkouts, save_points
from tm.store.state import CheckRequest
from tm.verify.checks import Checks
from tm.verify.gate import gate
from tm.verify.history.comparing import Comparison, compare
from tm.verify.history.explaining import recheck
from tm.verify.history.records import Checked, before_baseline, checked_before, since_baseline
from tm.verify.history.reruns import BEFORE_BLAMING, fails_steadily, retry_flaky, steady_tests
from tm.verify.history.weakened import changes_to_tests, look_for_weakening
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable

_RUNS_THAT_ARE_LATELY = 20


def answer(project: Project, request: CheckRequest, superseded: Event) -> None:
    """Check the save point to the end, whatever is asked for meanwhile, or a slow check would never end.

    `superseded` stops only what comes after the news: the run from scratch that lets `good` name a version.
    """
    point = save_points.get(project.store, request.point)
    if not point or project.why_unapproved:
        return
    world, reporter = gate(project), Reporter(project, request)
    if isinstance(world, Unavailable):
        reporter.tell_user(f"The check is BLOCKED. {world.reason} Run tm doctor.")
        return
    version = Version.of_point(project.store, point)
    with Checks(project, world, CheckOptions()) as checks:
        good = checks.search(lambda: _Judge(project, request, checks, reporter).judge(version))
    check_queue.mark_answered(project.store, request)
    if good and not check_queue.wanted(project.store):
        check_queue.note_activity(project.store, request, f"checking {good.id} from scratch")
        with Checks(project, world, CheckOptions(stop=superseded)) as checks:
            try:
                run = checks(good, Effort.CERTIFIED)
            except InterruptError:
                return
            if good is version and run.verdict != Verdict.PASS:  # A reused setup, or chance, had let it pass.
                checks.search(lambda: _Judge(project, request, checks, reporter).judge(version))


class _Judge:
    def __init__(self, project: Project, request: CheckRequest, checks: Checks, reporter: Reporter) -> None:
        self._project = project
        self._store = project.store
        self._request = request
        self._checks = checks
        self._reporter = reporter
        began = save_points.get(self._store, request.since or 0)
        self._began = Version.of_point(self._store, began) if began else None

    def judge(self, version: Version) -> Version | None:
        """Check a version and tell what is new. Gives the newest version that is known to pass."""
        early = EarlyLook(self._project, self._request, self._checks, version)
        if self._request.session and early.is_worthwhile():
            self._report_early(early, version)
        check_queue.end_early_look(self._store, self._request)
        run = self._checks(version, Effort.QUICK)
        early.note_cost(run)
        now, passed = Checked(version, run), run.verdict == Verdict.PASS
        if not self._request.session:
            return version if passed else None
        if not is_testable(run) or run.cause == VerdictCause.NOTHING_PASSED:
            self._reporter.tell_user(f"The check gave no answer: {run.reason} {run.next}", about=run.reason)
            if not run.tests:
                return None
        earlier = self._earlier(now)
        retry_flaky(self._store, self._checks, now)
        older = filter(self._is_own, before_baseline(self._project, self._project.check_key, earlier))
        found = compare(self._store, now, earlier, older)
        self._reporter.forget_what_is_mended(run)
        self._report_break(now, run, found)
        if new := self._reporter.untold(found.new):
            self._reporter.mention(break_notice.of_new_failures(found.shown_in(run), new), new)
        if earlier:
            self._report_weakening(earlier[0], now)
        known = (each.version for each in self._recorded_before(version) if each.run.verdict == Verdict.PASS)
        return version if passed else next(known, None)

    def _report_early(self, early: EarlyLook, version: Version) -> None:
        """Tell of a regression among the likeliest tests, if it came with the work that is being checked."""
        before = checked_before(self._project, self._project.check_key, version)
        lately = list(islice(filter(self._is_own, before), _RUNS_THAT_ARE_LATELY))
        if not lately or not (last := next((each for each in lately if each.run.tests), None)):
            return
        good = max(lately[0].version, self._began or last.version, key=point_number)
        if good.content == version.content:
            return
        check_queue.note_activity(self._store, self._request, f"trying the likeliest tests of {version.id}")
        found = early.find(last, good, lately)
        if found and (tests := tuple(t for t in found.tests if self._reporter.is_news(t.id, good))):
            run = RunView.of(version.id, found.run)
            self._reporter.report_early_break(self._checks, version, run, TestGoal(tests), good)
        check_queue.note_activity(self._store, self._request, f"checking {version.id}")

    def _is_own(self, checked: Checked) -> bool:
        point = checked.version.point
        return bool(point and point.number >= checkouts.FIRST_POINT.get(self._store))

    def _recorded_before(self, version: Version) -> list[Checked]:
        """List this checkout's own checked save points, back to the baseline."""
        earlier = since_baseline(self._project, self._project.check_key, version)
        return list(filter(self._is_own, earlier))

    def _earlier(self, now: Checked) -> list[Checked]:
        """List the checked versions before this one. Where the work began is checked first, if that matters.

        It does where nothing else has been checked, and where the user may have mended a failure by hand.
        """
        earlier, began = self._recorded_before(now.version), self._began
        if not began or not began.point or began.content == now.version.content:
            return earlier
        newest = earlier[0] if earlier else None
        is_covered = newest and (
            newest.version.content == began.content
            or (newest.version.point or began.point).number > began.point.number
        )
        if newest and now.run.tests and not newest.run.tests and newest.run.verdict == Verdict.PASS:
            self._checks(newest.version, Effort.QUICK)  # It may have been checked before tm read reports.
        if now.run.verdict == Verdict.PASS:
            matters = bool(not is_covered and changes_to_tests(self._project, began, now))
        else:
            matters = not is_covered and (not newest or newest.run.verdict != Verdict.PASS)
        if matters:
            check_queue.note_activity(
                self._store, self._request, f"checking {began.id}, where the work began"
            )
            self._checks(began, Effort.QUICK)
        return self._recorded_before(now.version)

    def _report_break(self, now: Checked, run: RunView, found: Comparison) -> None:
        """Repeat what has newly failed, and tell of what fails every time."""
        untold = {id: good for id, good in found.regressed.items() if self._reporter.is_news(id, good)}
        if untold:
            check_queue.note_activity(self._store, self._request, f"repeating the failures of {run.id}")
            failed = [test for test in failed_tests(run) if test.id in untold]
            steady = steady_tests(self._store, self._checks, now, failed, BEFORE_BLAMING)
            self._mention_flaky([test for test in failed if test not in steady])
            if steady:
                goal, passed = TestGoal(tuple(steady), found.former_ids), {t.id: untold[t.id] for t in steady}
                self._reporter.report_break(self._checks, now.version, found.shown_in(run), goal, passed)
        elif found.worked_at and self._reporter.is_news("", found.worked_at):
            check_queue.note_activity(self._store, self._request, f"repeating the check of {run.id}")
            if fails_steadily(self._checks, now, BEFORE_BLAMING):
                self._reporter.report_break(
                    self._checks, now.version, found.shown_in(run), CheckGoal(run), {"": found.worked_at}
                )
            else:
                self._reporter.tell_user(
                    "The check is flaky: it has both failed and passed on the same files."
                )

    def _mention_flaky(self, tests: list[TestResult]) -> None:
        if tests:
            names = listed([test.id for test in tests], 5)
            self._reporter.tell_user(
                f"Flaky, so no change is blamed: {names} both failed and passed on the same files."
            )

    def _report_weakening(self, then: Checked, now: Checked) -> None:
        if found := look_for_weakening(self._project, self._checks, then, now):
            opening = "The check passes, but the" if now.run.verdict == Verdict.PASS else "The"
            text = f"{opening} tests changed at {now.version.id}: {'; '.join(w.words for w in found[:10])}."
            if command := recheck(now.version.id, found):
                text += f" Against the earlier tests: {command}"
            self._reporter.tell_user(text)
