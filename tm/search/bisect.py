"""Find the first bad version between a good one and a bad one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Generic, TypeVar

from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.search.check import Check
from tm.search.goal import Answer, Goal
from tm.search.last_pass import strides

T = TypeVar("T")


class BisectOutcome(StrEnum):
    FOUND = "found"
    RANGE = "range"
    INCONCLUSIVE = "inconclusive"


class _Side(Enum):
    GOOD = auto()
    BAD = auto()
    SKIP = auto()
    MIXED = auto()


@dataclass(frozen=True)
class Bisection(Generic[T]):
    outcome: BisectOutcome
    reason: str = ""
    last_good: T | None = None
    candidates: list[T] = field(default_factory=list)
    """The culprit is one of these. The last is known to be bad."""
    run: RunView | None = None
    """Of that last one, or else the run that ended the search."""


class _StoppedError(Exception):
    def __init__(self, reason: str, run: RunView) -> None:
        self.reason = reason
        self.run = run


def gallop(older: Sequence[T], check: Check[T], goal: Goal) -> T | None:
    """Find a version that meets the goal, among versions listed newest first.

    Doubles its stride; if that finds nothing it tries those it stepped over.
    """
    order = list(dict.fromkeys([*strides(len(older)), *range(len(older))]))
    for step, position in enumerate(order):
        run = check(older[position], Effort.QUICK, ((older[p], Effort.QUICK) for p in order[step + 1 :]))
        if run.verdict == Verdict.BLOCKED or goal.judge(run) == Answer.GOOD:
            return older[position]
    return None


class Bisect(Generic[T]):
    """`history` starts with the good end and ends with the bad one.

    `parents` gives each version's parents by position, earlier in the list; by default each follows the
    one before. A version with no parents is taken to be good.
    """

    def __init__(
        self,
        history: Sequence[T],
        check: Check[T],
        goal: Goal,
        *,
        parents: Sequence[Sequence[int]] | None = None,
        runs: int = 1,
        confirm: bool = True,
    ) -> None:
        """Without `confirm`, the two sides of the answer are not run again."""
        self._history = history
        self._check = check
        self._goal = goal
        self._runs = runs
        self._confirming = confirm
        self._parents = parents or [[], *([position] for position in range(len(history) - 1))]
        self._ancestors: list[int] = []
        """For each version, the set of itself and its ancestors. Bit N stands for position N."""
        for position, own in enumerate(self._parents):
            self._ancestors.append(1 << position)
            for parent in own:
                self._ancestors[position] |= self._ancestors[parent]
        self._mixed_means = _Side.SKIP
        self._seen: dict[int, RunView] = {}

    def run(self) -> Bisection[T]:
        try:
            return self._search()
        except _StoppedError as stopped:
            return Bisection(BisectOutcome.INCONCLUSIVE, stopped.reason, run=stopped.run)

    def _search(self) -> Bisection[T]:
        end = len(self._history) - 1
        self._test_ends(end)
        suspects = self._ancestors[end] & ~sum(1 << n for n, own in enumerate(self._parents) if not own)
        found, bad = self._narrow(suspects, end)
        while (healed := self._healed_after(bad, end)) is not None:
            suspects &= ~self._ancestors[healed]
            found, bad = self._narrow(suspects, end)
        candidates = _members(found)
        good = list(dict.fromkeys(p for n in candidates for p in self._parents[n] if not found >> p & 1))
        if self._confirming:
            self._confirm(good, bad)
        outcome = BisectOutcome.FOUND if len(candidates) == 1 else BisectOutcome.RANGE
        return Bisection(
            outcome, "", self._history[good[0]], [self._history[n] for n in candidates], self._seen[bad]
        )

    def _narrow(self, suspects: int, bad: int) -> tuple[int, int]:
        """Halve the suspects until no more can be tested. Gives those, and the one known to be bad."""
        skipped = set[int]()
        while (probe := self._choose(suspects, bad, skipped)) is not None:
            if_good, if_bad = suspects & ~self._ancestors[probe], suspects & self._ancestors[probe]
            upcoming = self._next_probes([(if_bad, probe), (if_good, bad)], skipped)
            match self._side(probe, Effort.QUICK, upcoming):
                case _Side.GOOD:
                    suspects = if_good
                case _Side.BAD:
                    suspects, bad = if_bad, probe
                case _:
                    skipped.add(probe)
        return suspects, bad

    def _healed_after(self, bad: int, end: int) -> int | None:
        """Look for a later good version if this one fails in another way, as half a refactor does."""
        if self._goal.fails_alike(self._seen[bad]):
            return None
        later = [n for n in _members(self._ancestors[end]) if bad < n < end and self._ancestors[n] >> bad & 1]
        tried = (later[position] for position in strides(len(later)))
        return next((n for n in tried if self._side(n, Effort.QUICK, ()) == _Side.GOOD), None)

    def _test_ends(self, bad: int) -> None:
        at_bad = self._sample(bad, Effort.QUICK, [(self._history[0], Effort.QUICK)])
        if not at_bad[0].certified and not any(map(self._is_bad, at_bad)):
            at_bad = self._sample(bad, Effort.CERTIFIED)
        if not (failed := next(filter(self._is_bad, at_bad), None)):
            raise _StoppedError(f"{at_bad[0].id} did not fail again, so no change can be blamed.", at_bad[0])
        self._seen[bad] = failed
        at_good = self._sample(0, Effort.QUICK)
        if not at_good[0].certified and not any(map(self._is_good, at_good)):
            at_good = self._sample(0, Effort.CERTIFIED)
        match self._classify(at_good), self._classify(at_bad):
            case _Side.GOOD, _Side.MIXED:
                self._mixed_means = _Side.BAD  # The break is a failure that comes and goes.
            case _Side.MIXED, _Side.BAD:
                self._mixed_means = _Side.GOOD  # The suite is flaky, and the break fails every time.
            case _Side.MIXED, _:
                raise _StoppedError("The check is flaky at both ends.", at_good[0])
            case _Side.BAD | _Side.SKIP, _:
                raise _StoppedError(f"{at_good[0].id}, the good end, does not pass either.", at_good[0])

    def _choose(self, suspects: int, bad: int, skipped: set[int]) -> int | None:
        """Pick the version that splits the suspects most evenly, keeping clear of untestable stretches."""
        total = suspects.bit_count()
        near = [n for n in skipped if suspects >> n & 1]

        def worth(position: int) -> tuple[int, int]:
            behind = (self._ancestors[position] & suspects).bit_count()
            balance = min(behind, total - behind)
            return min([balance, *(abs(position - n) for n in near)]), balance

        return max((n for n in _members(suspects) if n != bad and n not in skipped), key=worth, default=None)

    def _next_probes(self, futures: list[tuple[int, int]], skipped: set[int]) -> Iterator[tuple[T, Effort]]:
        for suspects, bad in futures:
            if (probe := self._choose(suspects, bad, skipped)) is not None:
                yield self._history[probe], Effort.QUICK

    def _confirm(self, good: list[int], bad: int) -> None:
        # The bad side is run twice, since a chance failure there would blame an innocent change.
        wanted = [(bad, _Side.BAD), *((position, _Side.GOOD) for position in good), (bad, _Side.BAD)]
        for step, (position, side) in enumerate(wanted):
            upcoming = [(self._history[n], Effort.RERUN) for n, _ in wanted[step + 1 :] if n != position]
            found = self._side(position, Effort.RERUN, upcoming)
            run = self._seen[position]
            flaky = self._goal.is_flaky(run)
            if found != side or (flaky and self._runs == 1):
                what = "gives different results from run to run" if flaky else "did not confirm the result"
                raise _StoppedError(f"{run.id} {what}, so no change can be blamed.", run)

    def _side(self, position: int, effort: Effort, upcoming: Iterable[tuple[T, Effort]]) -> _Side:
        runs = self._sample(position, effort, upcoming)
        self._seen[position] = next((run for run in runs if self._is_bad(run)), runs[0])
        side = self._classify(runs)
        return self._mixed_means if side == _Side.MIXED else side

    def _sample(
        self, position: int, effort: Effort, upcoming: Iterable[tuple[T, Effort]] = ()
    ) -> list[RunView]:
        runs = []
        for repeat in range(self._runs):
            runs.append(self._check(self._history[position], Effort.RERUN if repeat else effort, upcoming))
            upcoming = ()
            if runs[-1].verdict == Verdict.BLOCKED:
                raise _StoppedError(runs[-1].reason, runs[-1])
        return runs

    def _is_bad(self, run: RunView) -> bool:
        return self._goal.judge(run) == Answer.BAD

    def _is_good(self, run: RunView) -> bool:
        return self._goal.judge(run) == Answer.GOOD

    def _classify(self, runs: list[RunView]) -> _Side:
        passed = any(map(self._is_good, runs))
        failed = any(map(self._is_bad, runs))
        if passed:
            return _Side.MIXED if failed else _Side.GOOD
        return _Side.BAD if failed else _Side.SKIP


def _members(bits: int) -> list[int]:
    return [position for position, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]
