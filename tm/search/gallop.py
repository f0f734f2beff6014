"""Find some version that meets a goal, in few runs."""

from collections.abc import Sequence
from typing import TypeVar

from tm.model.run import Effort, Verdict
from tm.search.check import Check
from tm.search.goal import Answer, Goal
from tm.search.last_pass import strides

T = TypeVar("T")


def gallop(older: Sequence[T], check: Check[T], goal: Goal) -> T | None:
    """Search versions that are listed newest first.

    Doubles its stride; if that finds nothing it tries those it stepped over.
    """
    order = list(dict.fromkeys([*strides(len(older)), *range(len(older))]))
    for step, position in enumerate(order):
        run = check(older[position], Effort.QUICK, ((older[p], Effort.QUICK) for p in order[step + 1 :]))
        if run.verdict == Verdict.BLOCKED or goal.judge(run) == Answer.GOOD:
            return older[position]
    return None
