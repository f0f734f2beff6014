"""Find the newest version that works."""

from collections.abc import Iterable
from itertools import tee
from typing import TypeVar

from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.search.check import Check

T = TypeVar("T")


def find_good(newest_first: Iterable[T], check: Check[T]) -> tuple[T | None, list[RunView]]:
    """Give the first version that passes, if any, and the runs that led to it. BLOCKED stops it."""
    tried: list[RunView] = []
    rest = iter(newest_first)
    previous: T | None = None
    while (version := next(rest, None)) is not None:
        rest, ahead = tee(rest)
        run = check(version, Effort.QUICK, ((later, Effort.QUICK) for later in ahead))
        if run.verdict == Verdict.PASS:
            # To be the newest PASS, it needs the version after it to fail from scratch too.
            neighbour = (
                [(previous, Effort.CERTIFIED)] if previous is not None and not tried[-1].certified else []
            )
            run = run if run.certified else check(version, Effort.CERTIFIED, neighbour)
            for newer, effort in neighbour:
                tried[-1] = check(newer, effort)
        tried.append(run)
        if run.verdict == Verdict.PASS:
            return version, tried
        if run.verdict == Verdict.BLOCKED:
            return None, tried
        previous = version
    if previous is not None and not tried[-1].certified:
        tried[-1] = check(previous, Effort.CERTIFIED)
    return None, tried
