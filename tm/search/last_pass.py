"""Find the newest version at which any of some failing tests passed."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from tm.model.tests import TestStatus

T = TypeVar("T")
Statuses = Mapping[str, TestStatus | None]
_MOST_SPOT_CHECKS = 8
_MOST_LOOKS = 40


def strides(length: int) -> list[int]:
    """Give the positions 0, 1, 3, 7 and so on, and the last."""
    powers = range(length.bit_length() + 1) if length else ()
    return list(dict.fromkeys(min(2**power - 1, length - 1) for power in powers))


def last_pass(older: Sequence[T], look: Callable[[T], Statuses]) -> T | None:
    """Search versions that are listed newest first. `look` gives each test's status, or None if it is absent.

    It goes back in growing strides. If they find nothing, it looks where each test first appears, and
    then at a few versions between. So a test that passed for a short while in a long history may be missed.
    """
    seen: dict[int, Statuses] = {}

    def passes(position: int) -> bool:
        if position not in seen:
            seen[position] = look(older[position])
        return TestStatus.PASSED in seen[position].values()

    def present(position: int) -> set[str]:
        return {id for id, status in seen[position].items() if status}

    found = next(filter(passes, strides(len(older))), None)
    spot_checks = 0
    while found is None and len(seen) < _MOST_LOOKS:
        gaps = [(newer, old) for newer, old in pairwise(sorted(seen)) if old - newer > 1 and present(newer)]
        births = [(newer, old) for newer, old in gaps if present(newer) - present(old)]
        if not gaps or (not births and (spot_checks := spot_checks + 1) > _MOST_SPOT_CHECKS):
            return None
        newer, old = births[0] if births else max(gaps, key=lambda gap: gap[1] - gap[0])
        if passes(middle := (newer + old) // 2):
            found = middle
    if found is None:
        return None
    fails = max((position for position in seen if position < found), default=-1)
    while found - fails > 1:
        middle = (fails + found) // 2
        fails, found = (fails, middle) if passes(middle) else (middle, found)
    return older[found]
