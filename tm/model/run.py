"""Verdicts and runs."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INCOMPLETE = "INCOMPLETE"
    BLOCKED = "BLOCKED"
    ERROR = "ERROR"

    @property
    def exit_code(self) -> int:
        return list(Verdict).index(self)


class VerdictCause(StrEnum):
    """The row of the verdict table that matched."""

    BLOCKED = "blocked"
    DAMAGED = "damaged"
    GAP = "gap"
    TIMEOUT = "timeout"
    SETUP = "setup"
    NOT_RUNNABLE = "not_runnable"
    SIGNAL = "signal"
    FAILED = "failed"
    PASSED = "passed"


class Effort(StrEnum):
    """How much of earlier work an answer may rest on."""

    QUICK = "quick"
    """A recorded PASS or FAIL will do, and so will a finished setup."""
    CERTIFIED = "certified"
    """A run from scratch; an earlier one counts."""
    AGAIN = "again"
    """A new run from scratch."""


class Run(NamedTuple):
    id: str
    """The REF that was checked."""
    verdict: Verdict
    cause: VerdictCause
    reason: str
    next: str
    isolation: str | None = None
    network: str | None = None
    image: str | None = None
    log: str | None = None
    failing_tests: tuple[str, ...] = ()
    seconds: float = 0
    time: float = 0
    reused: bool = False
    """The result was on record; nothing ran."""
    certified: bool = False
    """From scratch: a fresh copy and a setup of its own."""
    custom: bool = False
    """Under --command or --overlay, so not the project's own verdict."""
    setup: str | None = None
    """The finished setup that it reused."""
    overridden: tuple[str, ...] = ()
    """Plain keys for which the caller gave another value than the saved one."""
    files_read: str = ""
    """By the command; see `verify/reading.py`."""
    flaky: bool = False
    """Runs from scratch of the same content have both passed and failed."""
    weakened_tests: tuple[str, ...] = ()
    """With a PASS that follows a FAIL: how the tests changed in between."""
    recheck: str | None = None
    """The command that runs this version against the earlier tests."""
