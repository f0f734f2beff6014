"""Find the newest version that works."""

from collections.abc import Iterable
from itertools import tee
from typing import TypeVar

from tm.model.run import Effort, Verdict
from tm.model.run_view import RunView
from tm.search.check import Check
from tm.search.goal import Answer, Goal
from tm.search.last_pass import strides

T = TypeVar("T")


def find_good(newest_first: Iterable[T], check: Check[T], goal: Goal) -> tuple[T | None, list[RunView]]:
    """Give the first version that meets the goal, if any, and the runs that led to it. BLOCKED stops it."""
    tried: list[RunView] = []
    rest = iter(newest_first)
    ruled_out: list[T] = []
    while (version := next(rest, None)) is not None:
        rest, ahead = tee(rest)
        run = check(version, Effort.QUICK, ((later, Effort.QUICK) for later in ahead))
        if goal.judge(run) == Answer.GOOD:
            # To be the newest, it needs the version after it to fail from scratch too.
            neighbour = [(each, Effort.CERTIFIED) for each in ruled_out[-1:] if not tried[-1].certified]
            run = run if run.certified else check(version, Effort.CERTIFIED, neighbour)
            for newer, effort in neighbour:
                tried[-1] = check(newer, effort)
        tried.append(run)
        if goal.judge(run) == Answer.GOOD:
            return version, tried
        if run.verdict == Verdict.BLOCKED:
            return None, tried
        ruled_out.append(version)
    # That nothing passes rests on the oldest version from scratch, and on a sample of those that were probed.
    for position in strides(len(tried)):
        if not tried[position].certified and (tried[position].probe or position == len(tried) - 1):
            tried[position] = check(ruled_out[position], Effort.CERTIFIED)
    return None, tried
