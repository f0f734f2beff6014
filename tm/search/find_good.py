"""Find the newest version that works."""

from collections.abc import Iterable
from itertools import tee
from typing import TypeVar

from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.search.check import Check
from tm.search.goal import Answer, Goal

T = TypeVar("T")


def find_good(newest_first: Iterable[T], check: Check[T], goal: Goal) -> tuple[T | None, list[RunView]]:
    """Give the first version that meets the goal, if any, and the runs that led to it. BLOCKED stops it."""
    tried: list[RunView] = []
    rest = iter(newest_first)
    previous: T | None = None
    while (version := next(rest, None)) is not None:
        rest, ahead = tee(rest)
        run = check(version, Effort.QUICK, ((later, Effort.QUICK) for later in ahead))
        if goal.judge(run) == Answer.GOOD:
            # To be the newest, it needs the version after it to fail from scratch too.
            neighbour = (
                [(previous, Effort.CERTIFIED)] if previous is not None and not tried[-1].certified else []
            )
            run = run if run.certified else check(version, Effort.CERTIFIED, neighbour)
            for newer, effort in neighbour:
                tried[-1] = check(newer, effort)
        tried.append(run)
        if goal.judge(run) == Answer.GOOD:
            return version, tried
        if run.verdict == Verdict.BLOCKED:
            return None, tried
        previous = version
    if previous is not None and not tried[-1].certified:
        tried[-1] = check(previous, Effort.CERTIFIED)
    return None, tried
