"""End a rescue: certify its result, and say what it costs."""

from dataclasses import replace

from tm.changes.compare import compare
from tm.model.hunk import Hunk
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.save_point import SavePoint
from tm.model.text import count, listed
from tm.operations.searching.rescuing import refusals
from tm.operations.searching.rescuing.result import Kept, Rescued, Wishes, as_rows
from tm.operations.searching.rescuing.suspects import Changes
from tm.operations.searching.rescuing.trials import Trials
from tm.project.project import Project
from tm.project.proposals import propose
from tm.project.versions import Version
from tm.verify.checks import Checks
from tm.verify.history import comparing
from tm.verify.history.explaining import overlay_options
from tm.verify.history.records import Checked
from tm.verify.history.reruns import failures_since_a_pass
from tm.verify.history.targets import Target


class Ending:
    def __init__(
        self,
        project: Project,
        checks: Checks,
        now: SavePoint,
        target: Target,
        changes: Changes,
        trials: Trials,
        wishes: Wishes,
    ) -> None:
        self._project = project
        self._checks = checks
        self._point = now
        self._now = Version.of_point(project.store, now)
        self._target = target
        self._changes = changes
        self._trials = trials
        self._wishes = wishes

    def without_result(self, cause: list[Hunk]) -> Rescued:
        finding = self._trials.findings.get(frozenset(cause))
        if finding and finding.breaks:
            return self.with_cause(refusals.not_safe([*finding.breaks, *finding.loses]), cause)
        result = refusals.nothing_passes(
            self._changes, self._trials.switched_off(), self._wishes.revert_tests
        )
        return self.with_cause(replace(result, would_break=list(finding.loses) if finding else []), cause)

    def with_cause(self, result: Rescued, cause: list[Hunk]) -> Rescued:
        """Add to a refusal the hunks at fault, the turns that made them, and a brief."""
        result = replace(result, broken=self._now.id, last_good=self._changes.good.id)
        if not cause:
            return result
        diff = compare(self._project, self._now, self._trials.version(cause), [])
        turns = self._changes.authors.cut(cause)
        result = replace(result, cause=as_rows(cause), turns=turns, patch=diff.patch, parts=diff.parts)
        return replace(result, brief=refusals.brief(result, self._target.goal, self._target.run))

    def certified(self, hunks: list[Hunk], cause: list[Hunk]) -> Rescued:
        """Run the result from scratch and, if it does no harm, keep it as a proposed save point."""
        self._checks.limit_runs(None)
        self._checks.limit_time(None)
        changes, trial = self._changes, self._trials.version(hunks)
        run, finding = self._trials.run(hunks, Effort.CERTIFIED, whole=True)
        # What passed before the failure was first seen may fail by now too, through a date or a service.
        if run.time < self._failing_since():
            run, finding = self._trials.run(hunks, Effort.RERUN, whole=True)
        if finding.mends and not finding.will_do(losing_tests=self._wishes.revert_tests):
            return self.with_cause(refusals.not_safe([*finding.breaks, *finding.loses]), cause)
        if not finding.mends:
            reason = "The result fails now: the check is flaky, or something outside the files changed."
            return Rescued(reason, "Read the log for a date, a service or a dependency.", run=run)
        if harm := self._wishes.harm_elsewhere(trial):
            return self.with_cause(refusals.not_safe(harm), cause)
        hunks, store = changes.with_displaced(hunks), self._project.store
        label = f"rescue: {self._now.id} less {count(len(hunks), 'hunk')}"
        result = Version.of_point(store, propose(store, trial.manifest, self._point, label))
        lines, total = _size(changes.everything), len(changes.everything)
        remaining = _size(changes.until(result.manifest))
        diff = compare(self._project, self._now, result, [])
        return Rescued(
            reason=f"Reversing {count(len(hunks), 'hunk')} {self._achieves(run)}.",
            next=f"tm goto {result.id}",
            id=result.id,
            verdict=run.verdict,
            reverted=as_rows(hunks),
            cause=as_rows(self._at_fault(cause)),
            turns=changes.authors.cut(hunks),
            broken=self._now.id,
            last_good=changes.good.id,
            kept=Kept(min(remaining, lines), lines, max(total - len(hunks), 0), total),
            minimal=True,
            patch=diff.patch,
            parts=diff.parts,
            run=self._compared_with_today(hunks, result, replace(run, id=result.id)),
        )

    def _failing_since(self) -> float:
        failures = failures_since_a_pass(self._checks, self._now)
        return min((run.time for run in failures), default=self._target.run.time)

    def _at_fault(self, cause: list[Hunk]) -> list[Hunk]:
        """Leave out the hunks that only use a key of the others, if a run shows that they are innocent."""
        fewer = self._changes.without_key_users(cause)
        if len(fewer) == len(cause) or self._wishes.max_runs:
            return cause
        return fewer if self._trials.run(fewer, Effort.QUICK)[1].mends else cause

    def _achieves(self, run: RunView) -> str:
        if run.verdict == Verdict.PASS:
            return "makes today's files pass"
        mends = f"mends {listed(self._target.test_ids, 2) or 'the check'}, and makes no other test fail"
        if run.tests and not run.tests.failed:
            return f"{mends}. The check then fails after its tests, over files that this leaves alone"
        return mends

    def _compared_with_today(self, hunks: list[Hunk], result: Version, run: RunView) -> RunView:
        today = Checked(self._now, self._target.run)
        run = comparing.compare(self._project.store, Checked(result, run), [today]).shown_in(run)
        paths = sorted({hunk.path for hunk in hunks if self._changes.is_test(hunk)})
        weakened = [f"{path}: reversed" for path in paths] + [f"{id}: no longer run" for id in run.lost]
        recheck = f"tm verify {run.id} {overlay_options(paths)} --overlay-from {self._now.id}"
        return replace(run, weakened_tests=tuple(weakened), recheck=recheck if paths else None)


def _size(hunks: list[Hunk]) -> int:
    return sum(len(part.present) + len(part.former) for hunk in hunks for part in hunk.pieces)
