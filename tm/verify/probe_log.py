"""The probes that one command has made. They are no verdicts, so they are not stored."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from tm.model.run import Effort, Run, Verdict, VerdictCause
from tm.model.tests import TestResult
from tm.store.runs import RunKey


def as_probe(run: Run) -> Run:
    if run.verdict == Verdict.PASS:
        return replace(run, probe=True, verdict=Verdict.INCOMPLETE, cause=VerdictCause.PROBE)
    return replace(run, probe=True)


class ProbeLog:
    def __init__(self) -> None:
        self._probes = defaultdict[RunKey, list[tuple[set[str], Run]]](list)

    def add(self, key: RunKey, only: Sequence[TestResult], run: Run) -> None:
        self._probes[key].append(({test.id for test in only}, run))

    def of(self, key: RunKey, only: Sequence[TestResult]) -> list[Run]:
        """List the probes that ran just these tests, since a test may do otherwise beside others."""
        wanted = {test.id for test in only}
        return [run for ids, run in self._probes[key] if ids == wanted]

    def answer(self, key: RunKey, effort: Effort, only: Sequence[TestResult]) -> Run | None:
        """Give the newest probe that will do."""
        earlier = self.of(key, only) if effort in (Effort.QUICK, Effort.CERTIFIED) else []
        return next((run for run in reversed(earlier) if run.certified or effort == Effort.QUICK), None)

    def forget(self, is_misleading: Callable[[Run], bool]) -> None:
        for probes in self._probes.values():
            probes[:] = [(ids, run) for ids, run in probes if not is_misleading(run)]
