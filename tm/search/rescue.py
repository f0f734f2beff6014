"""Find a small set of hunks whose reversal meets a goal, in an ordered list of named passes.

A *start* offers sets that may be enough. The first that is enough is shrunk by each *refinement* in turn.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice

from tm.model.hunk import Hunk
from tm.search.minimise import Passes, minimise, narrow

Completion = Callable[[Iterable[Hunk]], list[Hunk]]
"""Adds to some hunks those that they cannot go back without."""

_MAX_GUESSES = 100
_MOST_LIKELY = 5
_FEW = 16
"""Among more hunks than this, a fault is looked for by class and function, and no longer by line."""


def _unlinked(hunks: list[Hunk]) -> Completion:
    return list


@dataclass(frozen=True)
class Suspects:
    culprit: list[Hunk]
    """The steps that first failed, carried to today's files, with what later steps did to the same lines."""
    since_good: list[Hunk]
    """Everything: reversing all of these gives the good version."""
    is_test: Callable[[Hunk], bool]
    by_step: Callable[[Hunk], list[Hunk]]
    """The parts of a hunk that separate steps made."""
    later_steps: Callable[[], Iterable[list[Hunk]]] = list
    """The hunks of each step after the culprit, newest first."""
    culprit_alone: list[Hunk] = field(default_factory=list)
    """The same steps, without the formatting and renaming that came later."""
    in_traceback: list[Hunk] = field(default_factory=list)
    """Those of the culprit's hunks that the failure points to, the likeliest first."""
    likelihood: Callable[[str], float] = lambda path: 1
    """How likely a file is to hold the fault."""
    definition: Callable[[Hunk], str] = lambda hunk: ""
    """Names the outermost class or function that a hunk lies in."""
    by_line: Callable[[Hunk], list[Hunk]] = lambda hunk: [hunk]
    linking: Callable[[list[Hunk]], Completion] = _unlinked
    """Gives the completion for subsets of some hunks."""


class RescueSearch:
    def __init__(
        self,
        suspects: Suspects,
        passes: Passes[Hunk],
        revert_tests: bool,
        begins: Callable[[str], None] = lambda name: None,
    ) -> None:
        """Tests go only with `revert_tests`, as a last resort. `begins` is told the name of each pass."""
        self._suspects = suspects
        self._passes = passes
        self._revert_tests = revert_tests
        self._begins = begins
        self._tests = [hunk for hunk in suspects.since_good if suspects.is_test(hunk)]
        self._code = self._without_tests(suspects.since_good)

    def run(self) -> list[Hunk] | None:
        if not (found := self._start()):
            return None
        refinements: dict[str, Callable[[list[Hunk]], list[Hunk]]] = {
            "narrowing down to hunks": self._narrowed,
            "telling the steps apart": lambda hunks: self._split(hunks, self._suspects.by_step),
            "narrowing down to lines": lambda hunks: self._split(hunks, self._suspects.by_line),
        }
        for name, refine in refinements.items():
            self._begins(name)
            found = refine(found)
        return found

    def _start(self) -> list[Hunk] | None:
        suspects = self._suspects
        culprit = self._without_tests(suspects.culprit)
        likely = self._without_tests(suspects.in_traceback)[:_MOST_LIKELY]
        starts: dict[str, Iterable[list[Hunk]]] = {
            "trying the lines that the failure names": ([hunk] for hunk in likely),
            "reversing the step that broke it": [self._without_tests(suspects.culprit_alone), culprit],
            "reversing all that changed since": [self._code],
            "asking the earlier tests": self._without_new_features(),
            # With new tests in place, a second break inside the feature they test shows only step by step.
            "adding each later step": self._with_each_step(culprit) if self._tests else (),
            "reversing tests too": [self._code + self._tests] if self._revert_tests else (),
        }
        for name, offered in starts.items():
            for position, hunks in enumerate(filter(None, offered)):
                if not position:
                    self._begins(name)
                if self._passes(whole := suspects.linking(hunks)(hunks)):
                    return whole
        return None

    def _without_tests(self, hunks: list[Hunk]) -> list[Hunk]:
        return [hunk for hunk in hunks if not self._suspects.is_test(hunk)]

    def _completing(self, complete: Completion, fixed: list[Hunk]) -> Passes[Hunk]:
        """Ask about some hunks together with `fixed`, and with all that those need."""

        def passes(chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = (), /) -> bool:
            return self._passes(complete(chosen + fixed), (complete(each + fixed) for each in upcoming))

        return passes

    def _narrowed(self, hunks: list[Hunk]) -> list[Hunk]:
        complete = self._suspects.linking(hunks)
        suspects = self._suspects
        groupings = [_file, lambda hunk: (hunk.path, suspects.definition(hunk))]
        many = len(hunks) > _FEW
        passes = self._completing(complete, [])
        return complete(
            narrow(hunks, groupings if many else [_file], passes, lambda h: suspects.likelihood(h.path))
        )

    def _split(self, found: list[Hunk], parts_of: Callable[[Hunk], list[Hunk]]) -> list[Hunk]:
        """Put in each hunk's place the fewest of its parts that do as well."""
        for whole in list(found) if len(found) <= _FEW else ():
            parts = parts_of(whole) if whole in found else []
            parts = parts if self._revert_tests else self._without_tests(parts)
            if len(parts) < 2:
                continue
            others = [hunk for hunk in found if hunk != whole]
            if any(part.overlaps(other) for part in parts for other in others):
                continue
            complete = self._suspects.linking(others + parts)
            passes = self._completing(complete, others)
            if passes(parts) and set(finer := complete(minimise(parts, passes) + others)) < {*others, *parts}:
                found = finer
        return found

    def _with_each_step(self, culprit: list[Hunk]) -> Iterator[list[Hunk]]:
        for step in self._suspects.later_steps():
            yield culprit + [h for h in self._without_tests(step) if not any(map(h.overlaps, culprit))]

    def _without_new_features(self) -> Iterator[list[Hunk]]:
        """Today's tests may need today's features, so that reversing all the code fails too.

        The old tests show which hunks broke them. Some of those may be changes that were meant, and that
        today's tests expect, so parts of the set are offered as well.
        """
        code, tests = self._code, self._tests
        if not tests or not code:
            return
        with_old_tests = self._completing(self._suspects.linking(code), tests)
        if with_old_tests([]):
            # Only new tests fail. One hunk may still be what they object to.
            yield from ([hunk] for hunk in code[:_MAX_GUESSES])
        elif with_old_tests(code):
            yield (blamed := narrow(code, [_file], with_old_tests))
            sizes = dict.fromkeys(
                size for small in range(1, len(blamed)) for size in (small, len(blamed) - small)
            )
            parts = (list(part) for size in sizes for part in combinations(blamed, size))
            yield from islice(parts, _MAX_GUESSES)


def _file(hunk: Hunk) -> str:
    return hunk.path
