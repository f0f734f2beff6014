"""The verdict table. The first row that matches wins."""

import signal
from dataclasses import dataclass, field

from tm.model.reasons import Reason
from tm.model.run import Phase, Run, Verdict, VerdictCause
from tm.model.tests import TestCounts
from tm.model.text import listed
from tm_sandbox.protocol import Unavailable


@dataclass
class RunFacts:
    """What is known of a run. Whatever was not reached is None."""

    blocked: Unavailable | None = None
    damage: str | None = None
    gaps: dict[str, Reason] = field(default_factory=dict)
    setup: Phase | None = None
    command: Phase | None = None
    tests: TestCounts | None = None
    typed_command: bool = False
    """The user gave the command with --command, and may mean to ignore a failing test."""


def judge(facts: RunFacts) -> Run:
    match facts:
        case RunFacts(blocked=Unavailable(reason, fix)):
            return Run(verdict=Verdict.BLOCKED, cause=VerdictCause.BLOCKED, detail=reason, remedy=fix)
        case RunFacts(damage=str(damage)):
            return Run(verdict=Verdict.ERROR, cause=VerdictCause.DAMAGED, detail=damage)
        case RunFacts(gaps=gaps) if gaps:
            named = listed([f"{path} ({why})" for path, why in gaps.items()])
            return Run(verdict=Verdict.INCOMPLETE, cause=VerdictCause.GAP, detail=named)
    verdict, cause = _judge_phases(facts)
    return Run(
        verdict=verdict,
        cause=cause,
        phases=tuple(filter(None, (facts.setup, facts.command))),
        tests=facts.tests,
    )


def _judge_phases(facts: RunFacts) -> tuple[Verdict, VerdictCause]:
    match facts:
        case RunFacts(setup=Phase(exit_code=None)) | RunFacts(command=Phase(exit_code=None)):
            return Verdict.ERROR, VerdictCause.TIMEOUT
        case RunFacts(setup=Phase(exit_code=code)) if code:
            return Verdict.INCOMPLETE, VerdictCause.SETUP
        case RunFacts(command=Phase(exit_code=0), typed_command=True, tests=TestCounts(failed=failed)) if (
            failed
        ):
            return Verdict.PASS, VerdictCause.PASSED
        case RunFacts(tests=TestCounts(failed=failed)) if failed:
            return Verdict.FAIL, VerdictCause.FAILED
        case RunFacts(command=Phase(exit_code=126 | 127)):
            return Verdict.ERROR, VerdictCause.NOT_RUNNABLE
        case RunFacts(command=Phase(exit_code=int(code))) if code - 128 in list(signal.Signals):
            return Verdict.ERROR, VerdictCause.SIGNAL
        case RunFacts(command=Phase(exit_code=0), tests=TestCounts(passed=0)):
            return Verdict.INCOMPLETE, VerdictCause.NOTHING_PASSED
        case RunFacts(command=Phase(exit_code=0)):
            return Verdict.PASS, VerdictCause.PASSED
        case RunFacts(command=Phase()):
            return Verdict.FAIL, VerdictCause.FAILED
    raise ValueError("the command has not run")
