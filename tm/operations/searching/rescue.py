"""`tm rescue`: undo only what broke the project, and prove the result."""

import shlex
import time
from collections.abc import Iterable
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
from tm.operations.searching.suspects import Changes
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.restoring import Restored, restore
from tm.search import rescue as search
from tm.search.find_good import find_good
from tm.store import save_points
from tm.store.manifests import PROPOSAL, write_commit
from tm.store.writer import Writer
from tm.verify.checks import Checks, OutOfRunsError
from tm.verify.gate import blocked_run, gate
from tm.verify.options import CheckOptions
from tm.verify.spans import Spans
from tm.verify.weakened import Tests, compared_with, overlay_options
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
        return replace(checks.search(lambda: attempt.run(start)), executed=checks.executed)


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
        self._results: dict[frozenset[Hunk], RunView] = {}
        self._changes: Changes | None = None
        self._tests = Tests(project.settings)
        self._failure: RunView | None = None
        self._sparing_tests = True
        self._switched_off: dict[frozenset[Hunk], list[str]] = {}

    def run(self, good: Version | None) -> Rescued:
        self._results.clear()
        self._switched_off.clear()
        # One run is held back to certify the result, unless every run is from scratch anyway.
        held_back = 1 if self._project.settings.setup else 0
        self._checks.limit_runs(self._max_runs - held_back if self._max_runs else None)
        try:
            return self._search(good)
        except (OutOfRunsError, KeyboardInterrupt, InterruptError) as stopped:
            interrupted = not isinstance(stopped, OutOfRunsError)
            if self._changes and (best := self._best_so_far(self._changes)):
                return replace(self._certify(self._changes, best), minimal=False, interrupted=interrupted)
            if interrupted:
                raise
            return Rescued(f"Nothing passed within {count(self._max_runs or 0, 'run')}.", "Raise --max-runs.")

    def _search(self, good: Version | None) -> Rescued:
        now = Version.of_point(self._project.store, self._now)
        # Work is about to be thrown away, and a FAIL on record may come from an outage that is over.
        run = self._checks(now, Effort.QUICK)
        if run.reused or not run.certified:
            run = self._checks(now, Effort.RERUN)
        if run.verdict == Verdict.PASS:
            return Rescued("The folder passes as it is.", "", now.id, run.verdict, minimal=True, run=run)
        self._failure = run
        located = self._spans.locate_break(good, now, confirm=False)
        if located.last_good is None:
            run = located.run or run
            step = run.next if run.verdict != Verdict.FAIL else "tm find-good says why that may be."
            return Rescued(located.reason, step, verdict=run.verdict, run=run)
        changes, found = self._between(located.last_good, located.candidates[-1])
        if not found and not good and (first_bad := located.candidates[-1].point):
            # That break may have healed, as a test written before its code does, and today's be a later one.
            store = self._project.store
            since = save_points.between(store, first_bad, self._now)[1:]
            later = [Version.of_point(store, point) for point in reversed(since)]
            if newest := find_good(later, self._checks)[0]:
                changes, found = self._between(newest, later[later.index(newest) - 1])
        self._confirm_a_failure(found)
        return self._certify(changes, found) if found else self._nothing_passes(changes)

    def _between(self, good: Version, first_bad: Version) -> tuple[Changes, list[Hunk] | None]:
        """Search the changes since `good` for hunks whose reversal passes."""
        self._changes = changes = Changes(self._project, good, self._now)
        suspects = changes.suspects(first_bad)
        self._sparing_tests = True
        found = search.rescue(suspects, self._passes, self._revert_tests)
        if not found and self._revert_tests and self._switched_off:
            self._sparing_tests = False
            found = search.rescue(suspects, self._passes, self._revert_tests)
        return changes, found

    def _confirm_a_failure(self, found: list[Hunk] | None) -> None:
        """Run the nearest failed trial from scratch: the claim that no fewer hunks would do rests on it."""
        failed = [hunks for hunks, run in self._results.items() if run.verdict != Verdict.PASS]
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
        if (key := frozenset(chosen)) not in self._results:
            ahead = ((self._trial(each), Effort.QUICK) for each in upcoming)
            self._results[key] = run = self._checks(self._trial(key), Effort.QUICK, ahead)
            if run.verdict == Verdict.BLOCKED:
                raise BlockedError(run.reason, run.next)
            if run.verdict == Verdict.PASS and (lost := self._tests_lost(chosen, run)):
                self._switched_off[key] = lost
        lost_tests = self._sparing_tests and key in self._switched_off
        return self._results[key].verdict == Verdict.PASS and not lost_tests

    def _tests_lost(self, chosen: list[Hunk], run: RunView) -> list[str]:
        """List the test files that a trial no longer runs, as when it takes a package off a list."""
        if not self._failure or any(map(self._tests.reversal_loses_tests, chosen)):
            return []
        return self._tests.no_longer_run(self._project.store, self._failure, run)

    def _best_so_far(self, changes: Changes) -> list[Hunk] | None:
        passing = filter(self._passes, map(list, self._results))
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
        if lost := sorted({path for paths in self._switched_off.values() for path in paths}):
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
        if run.verdict != Verdict.PASS or run.flaky:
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
            reason=f"Reversing {count(len(hunks), 'hunk')} makes today's files pass.",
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
            run=compared_with(self._project, broken, result, replace(run, id=result.id), any_change=True),
        )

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
