"""`tm rescue`: undo only what broke the project, and prove the result."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from tm.model.errors import BlockedError
from tm.model.run import Effort, Run, Verdict
from tm.model.save_point import SavePoint
from tm.model.text import count, listed
from tm.operations.bisect import locate
from tm.operations.checks import Checks, Options, OutOfRunsError
from tm.operations.compare import compare, config_changes
from tm.operations.gate import blocked_run, gate
from tm.operations.go_back import Restored, restore
from tm.operations.hunks import hunks_between, reversed_in, step_today
from tm.operations.project import Project
from tm.operations.refs import Refs, Version, manifest_of, of_manifest, of_point
from tm.operations.span import Place, Spans
from tm.operations.weakened import Tests, compared_with
from tm.restore.plan import KEPT_UNLESS_NAMED
from tm.search import rescue as search
from tm.search.hunks import Hunk, Kind
from tm.store import save_points
from tm.store.manifests import PROPOSAL, write_commit
from tm.store.reader import Reader
from tm.store.writer import Writer
from tm_sandbox.protocol import Unavailable


class Reverted(NamedTuple):
    path: str
    kind: Kind
    line: int | None
    removed: int
    """Lines of today's file that go."""
    restored: int


class Kept(NamedTuple):
    """Of the work since the last good version."""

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
    run: Run | None = None
    restore: Restored | None = None

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.restore and self.restore.failed:
            return 4
        return 0 if self.id else 3 if self.verdict == Verdict.BLOCKED else 1


def rescue(
    project: Project,
    options: Options,
    *,
    good: str | None = None,
    revert_tests: bool = False,
    max_runs: int | None = None,
) -> Rescued:
    """Changes nothing in the folder; see `apply`."""
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Rescued(world.reason, world.fix, verdict=Verdict.BLOCKED, run=blocked_run("now", world))
    refs = Refs(project, "rescue")
    with Checks(project, world, options) as checks:
        spans = Spans(project, refs, checks)
        attempt = _Rescue(project, checks, spans, refs.point("now"), revert_tests, max_runs)
        start = spans.place(good) if good else None
        return replace(checks.search(lambda: attempt.run(start)), executed=checks.executed)


def apply(project: Project, result: Rescued) -> Rescued:
    if not result.id or not result.reverted or not result.broken:
        return result
    refs = Refs(project, "rescue")
    restored = restore(
        project, refs.resolve(result.id), [], "rescue", only_from=refs.point(result.broken).content
    )
    return replace(result, applied=True, restore=restored, next="tm undo reverses it.")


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
        self._today = manifest_of(project, of_point(now))
        self._tests = Tests(project.settings)
        self._revert_tests = revert_tests
        self._max_runs = max_runs
        self._trials: dict[frozenset[Hunk], Version] = {}
        self._results: dict[frozenset[Hunk], Run] = {}
        self._good: Version | None = None
        self._since_good: list[Hunk] = []

    def run(self, good: Place | None) -> Rescued:
        self._results.clear()
        # One run is held back to certify the result, unless every run is from scratch anyway.
        self._checks.max_runs = self._max_runs and self._max_runs - bool(self._project.settings.setup)
        try:
            found = self._search(good)
        except (OutOfRunsError, KeyboardInterrupt) as stopped:
            interrupted = isinstance(stopped, KeyboardInterrupt)
            if not (best := self._best_so_far()):
                if interrupted:
                    raise
                return Rescued(
                    f"Nothing passed within {count(self._max_runs or 0, 'run')}.", "Raise --max-runs."
                )
            return replace(self._certify(best), minimal=False, interrupted=interrupted)
        return found if isinstance(found, Rescued) else self._certify(found)

    def _search(self, good: Place | None) -> list[Hunk] | Rescued:
        store, now = self._project.store, self._now
        located = locate(self._spans, good, now, rough=True)
        if located.last_good is None:
            run = located.run
            if run and run.verdict == Verdict.PASS and run.id == now.id:
                return Rescued("The folder passes as it is.", "", now.id, run.verdict, minimal=True, run=run)
            step = run.next if run and run.verdict != Verdict.FAIL else "tm find-good says why that may be."
            return Rescued(located.reason, step, verdict=run.verdict if run else None, run=run)
        self._good = self._spans.version(located.last_good)
        before = manifest_of(self._project, self._good)
        first_bad = manifest_of(self._project, self._spans.version(located.candidates[-1]))
        self._since_good = self._allowed(hunks_between(store, before, self._today))
        clean, tangled = step_today(store, before, first_bad, self._today)
        suspects = search.Suspects(
            self._allowed(clean + tangled),
            self._since_good,
            cache(self._tests.reversal_loses_tests),
            self._by_step,
        )
        return search.rescue(suspects, self._passes, self._revert_tests) or self._nothing_passes()

    def _allowed(self, hunks: list[Hunk]) -> list[Hunk]:
        """Not what a restore would leave alone."""
        return [h for h in hunks if h.path not in KEPT_UNLESS_NAMED and not self._today.why_unsaved(h.path)]

    def _by_step(self, whole: Hunk) -> list[Hunk]:
        """Neighbouring lines that different steps changed are one hunk between the ends, but need not be."""
        if (
            whole.kind != Kind.LINES
            or len(whole.present) + len(whole.former) < 2
            or not self._good
            or not self._good.point
        ):
            return []
        store, since = self._project.store, self._good.point.number
        points = [
            p for p in reversed(save_points.newest_first(store)) if since <= p.number <= self._now.number
        ]
        with Reader(store) as reader:
            steps = [
                (a, b)
                for a, b in pairwise(points)
                if reader.entry(a.tree, whole.path) != reader.entry(b.tree, whole.path)
            ]
        parts: list[Hunk] = []
        for step in steps[:50] if len(steps) > 1 else ():
            before, after = (manifest_of(self._project, of_point(point)) for point in step)
            for part in step_today(store, before, after, self._today)[0]:
                inside = (
                    part.path == whole.path
                    and part.kind == Kind.LINES
                    and whole.start <= part.start
                    and part.end <= whole.end
                )
                if inside and not any(map(part.overlaps, parts)):
                    parts.append(part)
        return parts

    def _trial(self, hunks: Iterable[Hunk]) -> Version:
        if (chosen := frozenset(hunks)) not in self._trials:
            manifest = reversed_in(self._project.store, self._today, chosen)
            self._trials[chosen] = of_manifest(f"less {count(len(chosen), 'hunk')}", manifest)
        return self._trials[chosen]

    def _passes(self, chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = (), /) -> bool:
        if (key := frozenset(chosen)) not in self._results:
            ahead = ((self._trial(each), Effort.QUICK) for each in upcoming)
            self._results[key] = run = self._checks(self._trial(key), Effort.QUICK, ahead)
            if run.verdict == Verdict.BLOCKED:
                raise BlockedError(run.reason, run.next)
        return self._results[key].verdict == Verdict.PASS

    def _passing(self) -> list[list[Hunk]]:
        return [list(hunks) for hunks, run in self._results.items() if hunks and run.verdict == Verdict.PASS]

    def _best_so_far(self) -> list[Hunk] | None:
        fair = (
            h
            for h in self._passing()
            if self._revert_tests or not any(map(self._tests.reversal_loses_tests, h))
        )
        return min(fair, key=len, default=None)

    def _nothing_passes(self) -> Rescued:
        assert self._good
        tests = sorted({hunk.path for hunk in self._since_good if self._tests.reversal_loses_tests(hunk)})
        config = [
            change.key for change in config_changes(manifest_of(self._project, self._good), self._today)
        ]
        if tests and not self._revert_tests:
            reason = f"Nothing passes with the tests as they are today. Tests changed in {listed(tests)}."
            step = "If those tests are what is wrong: tm rescue --revert-tests"
        else:
            reason = f"Reversing the changes to files since {self._good.id} does not make it pass."
            step = (
                f"Config changed too: {listed(config)}."
                if config
                else f"tm diff {self._good.id} shows what else differs."
            )
        return Rescued(reason, step, broken=self._now.id, last_good=self._good.id)

    def _certify(self, hunks: list[Hunk]) -> Rescued:
        assert self._good
        self._checks.max_runs = None
        trial = self._trial(hunks)
        run = self._checks(trial, Effort.CERTIFIED)
        if run.verdict != Verdict.PASS or run.flaky:
            return Rescued(
                "The result did not pass reliably, so the check is flaky.",
                "Make the check steady first.",
                run=run,
            )
        result, broken = of_point(self._propose(trial, len(hunks))), of_point(self._now)
        run = compared_with(self._project, broken, result, run._replace(id=result.id), any_change=True)
        remaining = self._allowed(
            hunks_between(
                self._project.store,
                manifest_of(self._project, self._good),
                manifest_of(self._project, result),
            )
        )
        hunks = sorted(hunks, key=lambda hunk: (hunk.path, hunk.start))
        return Rescued(
            reason=f"Reversing {count(len(hunks), 'hunk')} makes today's files pass.",
            next="tm rescue --apply",
            id=result.id,
            verdict=run.verdict,
            reverted=[
                Reverted(
                    h.path,
                    h.kind,
                    h.start + 1 if h.kind == Kind.LINES else None,
                    len(h.present),
                    len(h.former),
                )
                for h in hunks
            ],
            broken=broken.id,
            last_good=self._good.id,
            kept=Kept(
                min(_size(remaining), _size(self._since_good)),
                _size(self._since_good),
                min(len(remaining), len(self._since_good)),
                len(self._since_good),
            ),
            minimal=True,
            patch=compare(self._project, broken, result, []).patch,
            run=run,
        )

    def _propose(self, trial: Version, hunks: int) -> SavePoint:
        store = self._project.store
        with store.lock("save"):
            for point in save_points.newest_first(store, proposed=True):
                if point.proposed and point.content == trial.content and point.number > self._now.number:
                    return point
            manifest = manifest_of(self._project, trial)._replace(time=time.time(), trigger=PROPOSAL)
            with Writer(store) as writer:
                commit = write_commit(writer, manifest)
            label = f"rescue: {self._now.id} less {count(hunks, 'hunk')}"
            return save_points.add(store, commit, manifest, label=label, proposed=True)


def _size(hunks: list[Hunk]) -> int:
    return sum(len(hunk.present) + len(hunk.former) for hunk in hunks)
