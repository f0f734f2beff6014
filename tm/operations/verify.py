"""`tm verify`: check versions from scratch."""

from dataclasses import dataclass, field, replace

from tm.model.errors import TmError
from tm.model.hunk import HunkKind
from tm.model.results import NOT_IN_JSON
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.tests import TestStatus
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.goal import failed_tests, results_of
from tm.store import audit, save_points
from tm.store.state import Weakening
from tm.verify.checks import Checks
from tm.verify.gate import blocked_run, gate
from tm.verify.history.baseline import with_baseline
from tm.verify.history.comparing import compare, unreached_tests
from tm.verify.history.explaining import with_history, with_weakenings
from tm.verify.history.records import Checked, checked_before
from tm.verify.history.reruns import BEFORE_BLAMING, retry_flaky, steady_tests
from tm.verify.history.weakened import changes_to_tests, look_for_weakening
from tm.verify.not_given import with_advice
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Verified:
    verdict: Verdict | None
    """The one with the highest exit code; None for an empty shard."""
    runs: list[RunView]
    no_worse: bool | None = field(default=None, metadata=NOT_IN_JSON)
    """With --against, whether it is shown of every version that nothing has regressed or been lost."""

    @property
    def exit_code(self) -> int:
        if self.no_worse or not self.verdict:
            return 0
        return self.verdict.exit_code or (0 if self.no_worse is None else 1)


def every_ref(project: Project) -> list[str]:
    """List every save point, oldest first, so that each stays in its shard when newer ones arrive."""
    points = save_points.newest_first(project.store)
    if not points:
        raise TmError(
            "There are no save points yet.", "tm save makes one; tm pull fetches those that were pushed."
        )
    return [point.id for point in reversed(points)]


def verify(project: Project, refs: list[str], options: CheckOptions, against: str | None = None) -> Verified:
    world, resolver = gate(project, options.command, options.approve_hash), Refs(project, "verify")
    if isinstance(world, Unavailable):
        audit.record(project.store, "run", f"{' '.join(refs)} BLOCKED: {world.reason}")
        return Verified(Verdict.BLOCKED, [blocked_run(ref, world) for ref in refs or ["now"]])
    versions = [resolver.resolve(ref) for ref in refs]
    base = resolver.resolve(against) if against else None
    with Checks(project, world, options) as checks:
        done = _from_scratch(checks, versions, base)
        if base:
            then = Checked(base, checks(base, Effort.CERTIFIED))
            compared = [_against(project, checks, then, *each) for each in zip(versions, done, strict=True)]
            runs = [run for run, _ in compared]
            return Verified(_worst(runs), runs, all(no_worse for _, no_worse in compared))
        if not options.custom:
            checks.search(lambda: _look_back(project, checks, list(map(Checked, versions, done))))
    runs = [
        with_advice(project, version, with_history(project, version, run))
        for version, run in zip(versions, done, strict=True)
    ]
    return Verified(_worst(runs), runs)


def _look_back(project: Project, checks: Checks, checked: list[Checked]) -> None:
    """Make the runs that tell a regression from an old failure, and a fix from a weakened test."""
    if len(checked) == 1:
        with_baseline(project, checks, checked[0])
        retry_flaky(project.store, checks, checked[0])
    for now in checked:
        if then := next(checked_before(project, project.check_key, now.version), None):
            look_for_weakening(project, checks, then, now)


def _worst(runs: list[RunView]) -> Verdict | None:
    return max((run.verdict for run in runs), key=lambda verdict: verdict.exit_code, default=None)


def _from_scratch(checks: Checks, versions: list[Version], base: Version | None) -> list[RunView]:
    seen: set[str] = set()
    done = []
    for position, version in enumerate(versions):
        effort = Effort.CERTIFIED if version.content in seen else Effort.RERUN
        seen.add(version.content)
        upcoming = [
            (v, Effort.RERUN) for v in versions[position + 1 : position + 20] if v.content not in seen
        ]
        done.append(checks(version, effort, upcoming + ([(base, Effort.CERTIFIED)] if base else [])))
    return done


def _against(
    project: Project, checks: Checks, then: Checked, version: Version, run: RunView
) -> tuple[RunView, bool]:
    """Compare a run with the given baseline's. Says too whether that shows the version to be no worse."""
    store, now = project.store, Checked(version, run)
    found = compare(store, now, [then], sparing_flaky=False)
    failed = [test for test in failed_tests(run) if test.id in found.regressed]
    steady = {test.id for test in steady_tests(store, checks, now, failed, BEFORE_BLAMING)}
    found.flaky = [test.id for test in failed if test.id not in steady]
    found.regressed = {id: good for id, good in found.regressed.items() if id in steady}
    # What did not get to run has not been shown to work.
    unreached = unreached_tests(store, then, now) if run.tests else []
    found.lost = list(dict.fromkeys([*found.lost, *(test.id for test in unreached)]))
    weakened = [] if run.custom else look_for_weakening(project, checks, then, now)
    is_comparable = run.verdict == Verdict.FAIL and bool(failed_tests(run) and then.run.tests)
    is_excused = _is_excused(project, then, now, weakened)
    is_worse = found.regressed or found.lost or found.worked_at or is_excused
    no_worse = (run.verdict == Verdict.PASS or is_comparable) and not is_worse
    shown = with_advice(project, version, found.shown_in(run))
    if weakened:
        shown = with_weakenings(project, version.content, shown)
    if is_excused:
        shown = replace(shown, next="Mend the code; those tests pass only because of a file that was added.")
    if run.verdict == Verdict.FAIL and not then.run.tests and then.run.verdict != Verdict.PASS:
        shown = replace(
            shown, next=f"{then.version.id} gave no test results to compare with: tm verify {then.version.id}"
        )
    return shown, no_worse


def _is_excused(project: Project, then: Checked, now: Checked, weakened: list[Weakening]) -> bool:
    """Say whether a test that nobody has edited would have regressed, but for a file that was added."""
    if not weakened or any(h.kind != HunkKind.ADDED for h in changes_to_tests(project, then.version, now)):
        return False
    passed = tuple(f"{id}: " for id, test in results_of(then.run).items() if test.status == TestStatus.PASSED)
    return any(each.words.startswith(passed) for each in weakened)
