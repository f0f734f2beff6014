"""The verdict table. The first row that matches wins."""

import signal
from dataclasses import dataclass, field
from typing import NamedTuple

from tm.model.run import Cause, Verdict
from tm.model.text import listed
from tm_sandbox.protocol import Exited, TimedOut, Unavailable


@dataclass
class Facts:
    """What is known of a run. Whatever was not reached is None."""

    blocked: Unavailable | None = None
    damage: str | None = None
    gaps: dict[str, str] = field(default_factory=dict)
    limit: float = 0
    setup: Exited | TimedOut | None = None
    command: Exited | TimedOut | None = None


class Judgement(NamedTuple):
    verdict: Verdict
    cause: Cause
    reason: str
    next: str


def judge(facts: Facts) -> Judgement:
    match facts:
        case Facts(blocked=Unavailable(reason, fix)):
            return Judgement(Verdict.BLOCKED, Cause.BLOCKED, reason, fix)
        case Facts(damage=str(damage)):
            return Judgement(Verdict.ERROR, Cause.DAMAGED, damage, "tm fsck shows what the damage affects.")
        case Facts(gaps=gaps) if gaps:
            named = listed([f"{path} ({why})" for path, why in gaps.items()])
            step = (
                "Save it (capture.maxFileMB, permissions), or add it to capture.exclude if no check needs it."
            )
            return Judgement(Verdict.INCOMPLETE, Cause.GAP, f"This version lacks {named}.", step)
        case Facts(setup=TimedOut()) | Facts(command=TimedOut()):
            reason = f"No result after {facts.limit:g} s, in {'the command' if facts.command else 'setup'}."
            step = "If it is slow and not hung, raise verify.timeoutSeconds."
            return Judgement(Verdict.ERROR, Cause.TIMEOUT, reason, step)
        case Facts(setup=Exited(code)) if code:
            reason = f"Setup exited {code}, so the check did not run."
            return Judgement(
                Verdict.INCOMPLETE, Cause.SETUP, reason, "Read the log; fix verify.setup if it is wrong."
            )
        case Facts(command=Exited(126 | 127 as code)):
            reason = (
                f"The command, or one it calls, {'was not found' if code == 127 else 'is not executable'}."
            )
            step = (
                "Install it in verify.setup, show its folder with "
                "verify.readPaths, or use an image that has it."
            )
            return Judgement(Verdict.ERROR, Cause.NOT_RUNNABLE, reason, step)
        case Facts(command=Exited(code)) if code - 128 in list(signal.Signals):
            reason = f"The command was killed by {signal.Signals(code - 128).name}."
            return Judgement(
                Verdict.ERROR, Cause.SIGNAL, reason, "Read the log: it crashed or ran out of memory."
            )
        case Facts(command=Exited(0)):
            return Judgement(
                Verdict.PASS, Cause.PASSED, "The check passed.", "Carry on; tm save keeps each step."
            )
        case Facts(command=Exited(code)):
            step = "tm find-good names the newest version that works."
            return Judgement(Verdict.FAIL, Cause.FAILED, f"The check exited {code}.", step)
    raise ValueError("the command has not run")
