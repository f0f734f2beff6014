"""The verdict table. The first row that matches wins."""

import signal
from dataclasses import dataclass, field
from typing import NamedTuple

from tm.model.run import Verdict, VerdictCause
from tm.model.text import listed
from tm_sandbox.protocol import Exited, TimedOut, Unavailable


@dataclass
class RunFacts:
    """What is known of a run. Whatever was not reached is None."""

    blocked: Unavailable | None = None
    damage: str | None = None
    gaps: dict[str, str] = field(default_factory=dict)
    limit: float = 0
    setup: Exited | TimedOut | None = None
    command: Exited | TimedOut | None = None


class Judgement(NamedTuple):
    verdict: Verdict
    cause: VerdictCause
    reason: str
    next: str


def judge(facts: RunFacts) -> Judgement:
    match facts:
        case RunFacts(blocked=Unavailable(reason, fix)):
            return Judgement(Verdict.BLOCKED, VerdictCause.BLOCKED, reason, fix)
        case RunFacts(damage=str(damage)):
            return Judgement(
                Verdict.ERROR, VerdictCause.DAMAGED, damage, "tm fsck shows what the damage affects."
            )
        case RunFacts(gaps=gaps) if gaps:
            named = listed([f"{path} ({why})" for path, why in gaps.items()])
            step = (
                "Save it (capture.maxFileMB, permissions), or add it to capture.exclude if no check needs it."
            )
            return Judgement(Verdict.INCOMPLETE, VerdictCause.GAP, f"This version lacks {named}.", step)
        case RunFacts(setup=TimedOut()) | RunFacts(command=TimedOut()):
            reason = f"No result after {facts.limit:g} s, in {'the command' if facts.command else 'setup'}."
            step = "If it is slow and not hung, raise verify.timeoutSeconds."
            return Judgement(Verdict.ERROR, VerdictCause.TIMEOUT, reason, step)
        case RunFacts(setup=Exited(code)) if code:
            reason = f"Setup exited {code}, so the check did not run."
            return Judgement(
                Verdict.INCOMPLETE,
                VerdictCause.SETUP,
                reason,
                "Read the log; fix verify.setup if it is wrong.",
            )
        case RunFacts(command=Exited(126 | 127 as code)):
            reason = (
                f"The command, or one it calls, {'was not found' if code == 127 else 'is not executable'}."
            )
            step = (
                "Install it in verify.setup, show its folder with "
                "verify.readPaths, or use an image that has it."
            )
            return Judgement(Verdict.ERROR, VerdictCause.NOT_RUNNABLE, reason, step)
        case RunFacts(command=Exited(code)) if code - 128 in list(signal.Signals):
            reason = f"The command was killed by {signal.Signals(code - 128).name}."
            return Judgement(
                Verdict.ERROR, VerdictCause.SIGNAL, reason, "Read the log: it crashed or ran out of memory."
            )
        case RunFacts(command=Exited(0)):
            return Judgement(
                Verdict.PASS, VerdictCause.PASSED, "The check passed.", "Carry on; tm save keeps each step."
            )
        case RunFacts(command=Exited(code)):
            step = "tm find-good names the newest version that works."
            return Judgement(Verdict.FAIL, VerdictCause.FAILED, f"The check exited {code}.", step)
    raise ValueError("the command has not run")
