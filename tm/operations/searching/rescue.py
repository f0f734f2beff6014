"""`tm rescue`: undo only what broke the project, and prove the result."""

import shlex
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tm.changes.compare import compare, config_changes
from tm.changes.hunks import reversed_in
from tm.changes.respelling import with_one_spelling
from tm.model.errors import BlockedError, InterruptError
from tm.model.hunk import Hunk, HunkKind
from tm.model.patch import FilePatch
from tm.model.plan import RestoreKind, WhySkipped
from tm.model.results import NOT_IN_JSON
from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.model.save_point import SavePoint
from tm.model.text import count, listed
from tm.operations.searching.guard import Finding, Guard
from tm.operations.searching.suspects import Changes
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.restoring import Restored, restore
from tm.search import rescue as search
from tm.search.bisect import Bisection, BisectOutcome
from tm.search.find_good import find_good
from tm.search.goal import TestGoal, failed_tests
from tm.store import save_points
from tm.store.manifests import PROPOSAL, write_commit
from tm.store.writer import Writer
from tm.verify.checks import Checks, OutOfRunsError
from tm.verify.gate import blocked_run, gate
from tm.verify.history.comparing import compare as compare_runs
from tm.verify.history.explaining import overlay_options
from tm.verify.history.records import Checked
from tm.verify.history.spans import Spans
from tm.verify.history.targets import Target, Targets
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable


class Reverted(NamedTuple):
    path: str
    kind: HunkKind
    line: int | None
    removed: int
    """How many lines of today's file go."""
    restored: int


class Kept(NamedTuple):
    """How much of the work since the last good version a rescue keeps."""

    lines: int
    of_lines: int
    hunks: int
    of_hunks: int


@dataclass(frozen=True)
class Rescued:
    reason: str
    next: str = ""
    id: str | None = None
    verdict: Verdict | None = None
    reverted: list[Reverted] = field(default_factory=list)
    applied: bool = False
    executed: int = 0
    tests: list[str] = field(default_factory=list)
    """The goal: the tests that were to pass. None where it was the check as a whole."""
    broken: str | None = None
    last_good: str | None = None
    kept: Kept | None = None
    minimal: bool = False
    """False if the search was cut short, so that fewer hunks might do."""
    interrupted: bool = False
    patch: str = ""
    parts: list[FilePatch] = field(default_factory=list, metadata=NOT_IN_JSON)
    """The patch, file by file."""
    run: RunView | None = None
    restore: Restored | None = None

    @property
    def kept_in_words(self) -> str:
        if not self.kept:
            return ""
        lines, of_lines, hunks, of_hunks = self.kept
        share = (
            f"{lines:,} of {count(of_lines, 'line')}"
            if of_lines
            else f"{hunks:,} of {count(of_hunks, 'hunk')}"
        )
        words = f"Kept {share} changed since {self.last_good}."
        return words if self.minimal else f"{words} The search was cut short, so fewer hunks might do."

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.restore and self.restore.failed:
            return 4
        return 0 if self.id else 3 if self.verdict == Verdict.BLOCKED else 1


def rescue(
    project: Project,
    options: CheckOptions,
    *,
    good: str | None = None,
    revert_tests: bool = False,
    max_runs: int | None = None,
    tests: Sequence[str] = (),
) -> Rescued:
    """Find the hunks to reverse, and keep the result as a proposed save point. `apply` restores it."""
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Rescued(world.reason, world.fix, verdict=Verdict.BLOCKED, run=blocked_run("now", world))
    refs = Refs(project, "rescue")
    with Checks(project, world, options) as checks:
        spans = Spans(project, refs, checks)
        attempt = _Rescue(project, checks, spans, refs.point("now"), revert_tests, max_runs)
        start = refs.resolve(good) if good else None
        result = checks.search(lambda: attempt.run(start, tests))
        return replace(result, executed=checks.executed, tests=attempt.goal_ids)


def apply(project: Project, result: Rescued) -> Rescued:
    """Make the folder match the result of a rescue, if it has one."""
    if not result.id or not result.reverted or not result.broken:
        return result
    refs = Refs(project, "rescue")
    restored = restore(
        project, refs.resolve(result.id), [], RestoreKind.RESCUE, only_from=refs.point(result.broken).content
    )
    result = replace(result, applied=True, restore=restored, next="tm undo reverses it.")
    if not restored.failed:
        return result
    left = listed([f"{row.path} ({row.reason})" for row in restored.not_restored], 8)
    reason = f"The rescue was applied only in part, so the folder is not what passed. Not restored: {left}."
    return replace(result, reason=reason, verdict=restored.verdict, run=None)


class _Rescue:
    def __init__(
        self,
        project: Project,
        checks: Checks,
        spans: Spans,
        now: SavePoint,
        revert_tests: bool,
        max_runs: int | None,
    ) -> None:
        self._project = project
        self._checks = checks
        self._spans = spans
        self._now = now
        self._today = Version.of_point(self._project.store, now).manifest
        self._revert_tests = revert_tests
        self._max_runs = max_runs
        self._trials: dict[frozenset[Hunk], Version] = {}
        self._findings: dict[frozenset[Hunk], Finding] = {}
        self._changes: Changes | None = None
        self._guard: Guard | None = None
        self._failure: RunView | None = None
        self._sparing_tests = True
        self.goal_ids: list[str] = []

    def run(self, good: Version | None, named: Sequence[str]) -> Rescued:
        self._findings.clear()
        # One run is held back to certify the result, unless every run is from scratch anyway.
        held_back = 1 if self._project.settings.setup else 0
        self._checks.limit_runs(self._max_runs - held_back if self._max_runs else None)
        try:
            return self._search(good, named)
        except (OutOfRunsError, KeyboardInterrupt, InterruptError) as stopped:
            interrupted = not isinstance(stopped, OutOfRunsError)
            if self._changes and (best := self._best_so_far(self._changes)):
                return replace(self._certify(self._changes, best), minimal=False, interrupted=interrupted)
            if interrupted:
                raise
            return Rescued(f"Nothing passed within {count(self._max_runs or 0, 'run')}.", "Raise --max-runs.")

    def _search(self, good: Version | None, named: Sequence[str]) -> Rescued:
        now = Version.of_point(self._project.store, self._now)
        # Work is about to be thrown away, and a FAIL on record may come from an outage that is over.
        run = self._checks(now, Effort.QUICK)
        if run.reused or not run.certified:
            run = self._checks(now, Effort.RERUN)
        if run.verdict == Verdict.PASS:
            return Rescued("The folder passes as it is.", "", now.id, run.verdict, minimal=True, run=run)
        target = self._target(now, run, good, named)
        self._failure, self.goal_ids = target.run, target.test_ids
        if not target.good:
            return self._no_start(target.why_none, target.run, target.command_for_an_older_bug("rescue"))
        if target.never_passed:
            located = Bisection(BisectOutcome.RANGE, "", target.good, [now])
        else:
            located = self._spans.locate_break(target.good, now, target.first, confirm=False)
        if located.last_good is None:
            return self._no_start(located.reason, located.run or run, None)
        before = Checked(located.last_good, self._checks(located.last_good, Effort.QUICK))
        self._guard = Guard(self._project, self._checks, target, Checked(now, run), before)
        changes, found = self._between(located.last_good, located.candidates[-1])
        if not found and not good and (first_bad := located.candidates[-1].point):
            # That break may have healed, as a test written before its code does, and today's be a later one.
            store = self._project.store
            since = save_points.between(store, first_bad, self._now)[1:]
            later = [Version.of_point(store, point) for point in reversed(since)]
            if newest := find_good(later, self._checks, target.goal)[0]:
                changes, found = self._between(newest, later[later.index(newest) - 1])
        self._confirm_a_failure(found)
        return self._certify(changes, found) if found else self._nothing_passes(changes)

    def _target(self, now: Version, run: RunView, good: Version | None, named: Sequence[str]) -> Target:
        target = Targets(self._project, self._checks, self._spans).find(now, run, good, named)
        run = target.run
        if target.good or not run.baseline or not run.new_failures or not (named or self._revert_tests):
            return target
        # A test that has never passed is no break, but the user has asked for it to be mended or to go.
        baseline = Refs(self._project, "rescue").resolve(run.baseline)
        new = tuple(test for test in failed_tests(run) if test.id in run.new_failures)
        return Target(run, target.goal if named else TestGoal(new), baseline, never_passed=True)

    def _no_start(self, reason: str, run: RunView, for_an_older_bug: str | None) -> Rescued:
        if for_an_older_bug and not run.custom:
            step = (
                "If those tests are what is wrong, add --revert-tests.\n"
                f"If they have found an older bug: {for_an_older_bug}"
            )
        elif run.verdict == Verdict.FAIL:
            step = (
                "tm tests lists each test, and since when it fails."
                if run.tests
                else "tm find-good says why that may be."
            )
        else:
            step = run.next
        return Rescued(reason, step, verdict=run.verdict, run=run)

    def _between(self, good: Version, first_bad: Version) -> tuple[Changes, list[Hunk] | None]:
        """Search the changes since `good` for hunks whose reversal passes."""
        self._changes = changes = Changes(
            self._project, good, self._now, bool(self._failure and self._failure.tests)
        )
        suspects = changes.suspects(first_bad)
        self._sparing_tests = True
        found = search.rescue(suspects, self._passes, self._revert_tests)
        if not found and self._revert_tests and self._switched_off():
            self._sparing_tests = False
            found = search.rescue(suspects, self._passes, self._revert_tests)
        return changes, found

    def _confirm_a_failure(self, found: list[Hunk] | None) -> None:
        """Run the nearest failed trial from scratch: the claim that no fewer hunks would do rests on it."""
        failed = [
            hunks for hunks, finding in self._findings.items() if not finding.will_do(losing_tests=True)
        ]
        nearest = [hunks for hunks in failed if not found or hunks < set(found)]
        if nearest:
            largest = max(nearest, key=len)
            self._checks(self._trial(largest), Effort.CERTIFIED)

    def _trial(self, hunks: Iterable[Hunk]) -> Version:
        if (chosen := frozenset(hunks)) not in self._trials:
            manifest = reversed_in(self._project.store, self._today, chosen)
            manifest = with_one_spelling(self._project.root, self._project.store, self._today, manifest)
            paths = listed(sorted({hunk.path for hunk in chosen}), 1)
            self._trials[chosen] = Version.of_manifest(
                f"less {count(len(chosen), 'hunk')} in {paths}", manifest
            )
        return self._trials[chosen]

    def _passes(self, chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = (), /) -> bool:
        if (key := frozenset(chosen)) not in self._findings:
            ahead = ((self._trial(each), Effort.QUICK) for each in upcoming)
            run = self._checks(self._trial(key), Effort.QUICK, ahead)
            if run.verdict == Verdict.BLOCKED:
                raise BlockedError(run.reason, run.next)
            self._findings[key] = self._judge(chosen, run)
        return self._findings[key].will_do(
            losing_tests=not self._sparing_tests or self._reverses_tests(chosen)
        )

    def _judge(self, chosen: list[Hunk], run: RunView) -> Finding:
        assert self._guard
        return self._guard.judge(
            Checked(self._trial(chosen), run), reverses_tests=self._reverses_tests(chosen)
        )

    def _reverses_tests(self, chosen: Iterable[Hunk]) -> bool:
        return bool(self._changes and any(map(self._changes.is_test, chosen)))

    def _switched_off(self) -> list[str]:
        """List the tests that trials lost which would otherwise have done, and which reversed no test."""
        findings = (f for hunks, f in self._findings.items() if not self._reverses_tests(hunks))
        return sorted({id for f in findings if f.will_do(losing_tests=True) for id in f.loses})

    def _best_so_far(self, changes: Changes) -> list[Hunk] | None:
        passing = filter(self._passes, map(list, self._findings))
        return min(
            (h for h in passing if self._revert_tests or not any(map(changes.is_test, h))),
            key=len,
            default=None,
        )

    def _nothing_passes(self, changes: Changes) -> Rescued:
        """Explain why no reversal passed, and what to try next."""
        good = changes.good
        tests = sorted({hunk.path for hunk in changes.everything if changes.is_test(hunk)})
        config = [change.key for change in config_changes(good.manifest, self._today)]
        if lost := self._switched_off():
            reason = f"Each reversal that passes does so by no longer running {listed(lost)}."
            step = "Fix what those tests find or, if they may go, add --revert-tests."
        elif changes.databases_left_alone:
            database, why = min(changes.databases_left_alone.items())
            reason = f"No reversal that was tried passes. The database {database} changed too, and was {why}."
            step = f"tm diff {good.id} shows what differs."
            if why.code in (WhySkipped.DATABASE_UNTRACKED, WhySkipped.DATABASE_OPEN):
                step = f"If its rows are the cause: tm goto {good.id} -- {shlex.quote(database)}"
            if tests and not self._revert_tests:
                step += f"\nIf the changes to {listed(tests)} are what is wrong, add --revert-tests."
        elif tests and not self._revert_tests:
            reason = (
                f"No reversal that was tried passes with today's tests. Tests changed in {listed(tests)}."
            )
            step = "If those tests are what is wrong, add --revert-tests."
            if added := [h.path for h in changes.everything if h.kind == HunkKind.ADDED and h.path in tests]:
                step += f"\nIf they have found an older bug: tm rescue {overlay_options(added)}"
        else:
            reason = f"Reversing the changes to files since {good.id} does not make it pass."
            step = (
                f"Config changed too: {listed(config)}."
                if config
                else f"tm diff {good.id} shows what else differs."
            )
        return Rescued(reason, step, broken=self._now.id, last_good=good.id)

    def _certify(self, changes: Changes, hunks: list[Hunk]) -> Rescued:
        """Run the result from scratch and, if it passes, keep it as a proposed save point."""
        self._checks.limit_runs(None)
        trial = self._trial(hunks)
        run = self._checks(trial, Effort.CERTIFIED)
        finding = self._judge(hunks, run)
        if not finding.will_do(losing_tests=self._revert_tests) or (run.flaky and not run.tests):
            return Rescued(
                "The result did not pass reliably, so the check is flaky.",
                "Make the check steady first.",
                run=run,
            )
        hunks = changes.with_displaced(hunks)
        result, broken = (
            Version.of_point(self._project.store, self._propose(trial, len(hunks))),
            Version.of_point(self._project.store, self._now),
        )
        lines, total = _size(changes.everything), len(changes.everything)
        remaining = _size(changes.until(result.manifest))
        diff = compare(self._project, broken, result, [])
        return Rescued(
            reason=f"Reversing {count(len(hunks), 'hunk')} {self._achieves(run)}.",
            next=f"tm goto {result.id}",
            id=result.id,
            verdict=run.verdict,
            reverted=[
                Reverted(
                    h.path,
                    h.kind,
                    h.start + 1 if h.kind == HunkKind.LINES else None,
                    sum(len(part.present) for part in h.pieces),
                    sum(len(part.former) for part in h.pieces),
                )
                for h in sorted(hunks, key=lambda hunk: (hunk.path, hunk.start))
            ],
            broken=broken.id,
            last_good=changes.good.id,
            kept=Kept(min(remaining, lines), lines, max(total - len(hunks), 0), total),
            minimal=True,
            patch=diff.patch,
            parts=diff.parts,
            run=self._compared_with_today(changes, hunks, Checked(result, run), replace(run, id=result.id)),
        )

    def _achieves(self, run: RunView) -> str:
        if run.verdict == Verdict.PASS:
            return "makes today's files pass"
        mended = listed(self.goal_ids, 2) if self.goal_ids else "the check"
        return f"mends {mended}, and makes no other test fail"

    def _compared_with_today(
        self, changes: Changes, hunks: list[Hunk], result: Checked, run: RunView
    ) -> RunView:
        assert self._failure
        today = Checked(Version.of_point(self._project.store, self._now), self._failure)
        run = compare_runs(self._project.store, result, [today]).shown_in(run)
        paths = sorted({hunk.path for hunk in hunks if changes.is_test(hunk)})
        weakened = [f"{path}: reversed" for path in paths] + [f"{id}: no longer run" for id in run.lost]
        recheck = f"tm verify {run.id} {overlay_options(paths)} --overlay-from {today.version.id}"
        return replace(run, weakened_tests=tuple(weakened), recheck=recheck if paths else None)

    def _propose(self, trial: Version, hunks: int) -> SavePoint:
        store = self._project.store
        with store.lock("save"):
            for point in save_points.newest_first(store, proposed=True):
                if point.proposed and point.content == trial.content and point.number > self._now.number:
                    return point
            manifest = trial.manifest._replace(time=time.time(), trigger=PROPOSAL)
            with Writer(store) as writer:
                commit = write_commit(writer, manifest)
            label = f"rescue: {self._now.id} less {count(hunks, 'hunk')}"
            return save_points.add(store, commit, manifest, label=label, proposed=True)


def _size(hunks: list[Hunk]) -> int:
    return sum(len(part.present) + len(part.former) for hunk in hunks for part in hunk.pieces)
