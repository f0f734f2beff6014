"""Find a smallest set of hunks whose reversal makes today's files pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice

from tm.model.hunk import Hunk
from tm.search.minimise import Passes, minimise, narrow

_MAX_GUESSES = 100


@dataclass(frozen=True)
class Suspects:
    culprit: list[Hunk]
    """The step that first failed, carried to today's files."""
    since_good: list[Hunk]
    """Everything: reversing all of these gives the good version."""
    is_test: Callable[[Hunk], bool]
    by_step: Callable[[Hunk], list[Hunk]]
    """The parts of a hunk that separate steps made."""
    later_steps: Callable[[], Iterable[list[Hunk]]] = list
    """The hunks of each step after the culprit, newest first."""


def rescue(suspects: Suspects, passes: Passes[Hunk], revert_tests: bool) -> list[Hunk] | None:
    """Find hunks to reverse in files that fail. Tests go only with `revert_tests`, as a last resort."""
    tests = [hunk for hunk in suspects.since_good if suspects.is_test(hunk)]
    code = [hunk for hunk in suspects.since_good if not suspects.is_test(hunk)]
    culprit = [hunk for hunk in suspects.culprit if not suspects.is_test(hunk)]
    starts = chain(
        [culprit, code],
        _without_new_features(code, tests, passes),
        # With new tests in place, a second break inside the feature they test shows only step by step.
        _with_each_step(culprit, suspects) if tests else (),
        [code + tests] if revert_tests else (),
    )
    start = next((hunks for hunks in starts if hunks and passes(hunks)), None)
    if not start:
        return None
    found = narrow(start, _file, passes)
    for whole in list(found):
        parts = [part for part in suspects.by_step(whole) if revert_tests or not suspects.is_test(part)]
        others = [hunk for hunk in found if hunk != whole]
        clash = any(part.overlaps(other) for part in parts for other in others)
        if whole in found and len(parts) > 1 and not clash and passes(others + parts):
            finer = minimise(others + parts, passes)
            found = found if set(finer) == set(others + parts) else finer
    return found


def _with_each_step(culprit: list[Hunk], suspects: Suspects) -> Iterator[list[Hunk]]:
    for step in suspects.later_steps():
        yield culprit + [h for h in step if not suspects.is_test(h) and not any(map(h.overlaps, culprit))]


def _file(hunk: Hunk) -> str:
    return hunk.path


def _without_new_features(code: list[Hunk], tests: list[Hunk], passes: Passes[Hunk]) -> Iterator[list[Hunk]]:
    """Today's tests may need today's features, so that reversing all the code fails too.

    The old tests show which hunks broke them. Some of those may be changes that were meant, and that
    today's tests expect, so parts of the set are offered as well.
    """

    def with_old_tests(chosen: list[Hunk], upcoming: Iterable[list[Hunk]] = (), /) -> bool:
        return passes(chosen + tests, (each + tests for each in upcoming))

    if not tests or not code:
        return
    if with_old_tests([]):
        # Only new tests fail. One hunk may still be what they object to.
        yield from ([hunk] for hunk in code[:_MAX_GUESSES])
    elif with_old_tests(code):
        yield (blamed := narrow(code, _file, with_old_tests))
        sizes = dict.fromkeys(
            size for small in range(1, len(blamed)) for size in (small, len(blamed) - small)
        )
        yield from islice((list(part) for size in sizes for part in combinations(blamed, size)), _MAX_GUESSES)
