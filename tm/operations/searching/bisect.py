"""`tm bisect`: name the change that broke the project."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tm.changes.compare import Diff, compare
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.tests import TestStatus
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.bisect import Bisection, BisectOutcome
from tm.search.goal import TestGoal, results_of
from tm.sessions.cause import Cause, cause_of
from tm.verify.checks import Checks
from tm.verify.gate import blocked_run, gate
from tm.verify.history import comparing
from tm.verify.history.explaining import overlay_options
from tm.verify.history.recognising import Tests
from tm.verify.history.records import Checked
from tm.verify.history.reruns import PatientCheck
from tm.verify.history.spans import Spans
from tm.verify.history.targets import Target, Targets
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Bisected:
    outcome: BisectOutcome
    reason: str
    run: RunView | None
    """The run of the first version known to be bad, or the one that ended the search."""
    executed: int = 0
    tests: list[str] = field(default_factory=list)
    """The goal: the tests whose break was looked for. None where it was the check's as a whole."""
    broken_later: list[str] = field(default_factory=list)
    """Those of them that another change broke."""
    first_bad: str | None = None
    last_good: str | None = None
    candidates: list[str] = field(default_factory=list)
    cause: Cause | None = None
    commit: str | None = None
    time: float | None = None
    failing_tests: tuple[str, ...] = ()
    diff: Diff | None = None
    older_bug: str | None = None
    """Where only new tests fail, the command that looks for the bug they may have found."""

    @property
    def exit_code(self) -> int:
        if self.outcome != BisectOutcome.INCONCLUSIVE:
            return 0
        return 3 if self.run and self.run.verdict == Verdict.BLOCKED else 1


def bisect(
    project: Project,
    options: CheckOptions,
    good: str | None = None,
    bad: str | None = None,
    runs: int = 1,
    tests: Sequence[str] = (),
) -> Bisected:
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Bisected(BisectOutcome.INCONCLUSIVE, world.reason, blocked_run(bad or "now", world))
    with Checks(project, world, options) as checks:
        refs = Refs(project, "bisect")
        spans, start, end = (
            Spans(project, refs, checks),
            refs.resolve(good) if good else None,
            refs.resolve(bad or "now"),
        )
        if start:
            spans.between(start, end)  # Ends in the wrong order are refused before anything runs.

        def search() -> tuple[Target, Bisection[Version]]:
            run = _a_failure(checks, end, runs, tests)
            target = Targets(project, checks, spans).find(end, run, start, tests, repeat=runs == 1)
            if not target.good:
                return target, Bisection(BisectOutcome.INCONCLUSIVE, target.why_none, run=target.run)
            check = PatientCheck(checks, target.first) if runs == 1 else checks
            return target, spans.locate_break(target.good, end, target.first, runs=runs, check=check)

        target, found = checks.search(search)
        if found.last_good is None or not found.run:
            again = None if options.custom else target.command_for_an_older_bug("bisect")
            return Bisected(
                found.outcome, found.reason, found.run, checks.executed, target.test_ids, older_bug=again
            )
        before = Checked(found.last_good, checks(found.last_good, Effort.QUICK))
    result = _described(project, target, found, before, found.run)
    return replace(result, executed=checks.executed, older_bug=None if options.custom else result.older_bug)


def _a_failure(checks: Checks, version: Version, runs: int, named: Sequence[str]) -> RunView:
    """Check the bad end. A PASS is taken only from scratch, and after as many runs as were asked for."""

    def fails(run: RunView) -> bool:
        if not named:
            return run.verdict != Verdict.PASS
        return any(name in id for id in run.failing_tests for name in named)

    run = checks(version, Effort.QUICK)
    for effort in [Effort.CERTIFIED, *[Effort.RERUN] * (runs - 1)]:
        if not fails(run):
            run = checks(version, effort)
    return run


def _described(
    project: Project, target: Target, found: Bisection[Version], before: Checked, run: RunView
) -> Bisected:
    first_bad = found.candidates[-1]
    culprit = first_bad if found.outcome == BisectOutcome.FOUND else None
    diff, tests = compare(project, before.version, first_bad, []), Tests(project.settings)
    only_tests = diff.files and all(
        file.status not in ("deleted", "renamed") and tests.is_path(file.path) for file in diff.files
    )
    statuses = target.goal.statuses(run) if isinstance(target.goal, TestGoal) else {}
    broken = tuple(id for id, status in statuses.items() if status == TestStatus.FAILED)
    if results_of(run):
        run = comparing.compare(project.store, Checked(first_bad, run), [before]).shown_in(run)
    return Bisected(
        outcome=found.outcome,
        reason=run.reason,
        run=run,
        tests=target.test_ids,
        broken_later=[id for id in statuses if id not in broken],
        first_bad=culprit.id if culprit else None,
        last_good=before.version.id,
        candidates=[version.id for version in found.candidates],
        cause=cause_of(project, culprit) if culprit else None,
        commit=culprit.commit.sha if culprit and culprit.commit else None,
        time=culprit.time if culprit else None,
        failing_tests=broken or run.failing_tests,
        diff=diff,
        older_bug=f"tm bisect {overlay_options(file.path for file in diff.files)}" if only_tests else None,
    )
