"""What a rescue is asked for, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tm.model.hunk import Hunk, HunkKind
from tm.model.patch import FilePatch
from tm.model.results import NOT_IN_JSON
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.model.text import count, one_line
from tm.project.versions import Version
from tm.restore.restoring import Restored


@dataclass(frozen=True)
class Wishes:
    good: Version | None
    tests: Sequence[str]
    revert_tests: bool
    max_runs: int | None
    harm_elsewhere: Callable[[Version], list[str]]
    """Under a one-off check, gives the tests of the approved one that a trial would break or lose."""
    progress: Callable[[str], None]


class Reverted(NamedTuple):
    path: str
    kind: HunkKind
    line: int | None
    removed: int
    """How many lines of today's file go."""
    restored: int

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else f"{self.path} ({self.kind})"


def as_rows(hunks: list[Hunk]) -> list[Reverted]:
    return [
        Reverted(
            hunk.path,
            hunk.kind,
            hunk.start + 1 if hunk.kind == HunkKind.LINES else None,
            sum(len(part.present) for part in hunk.pieces),
            sum(len(part.former) for part in hunk.pieces),
        )
        for hunk in sorted(hunks, key=lambda hunk: (hunk.path, hunk.start))
    ]


class Kept(NamedTuple):
    """How much of the work since the last good version a rescue keeps."""

    lines: int
    of_lines: int
    hunks: int
    of_hunks: int


class CutTurn(NamedTuple):
    """A turn whose work a reversal takes away."""

    id: str
    prompt: str
    whole: bool
    revert: str
    """The command that undoes all of it."""

    @property
    def cost(self) -> str:
        return f'It undoes {"all" if self.whole else "part"} of {self.id}, "{one_line(self.prompt, 70)}"'


@dataclass(frozen=True)
class Rescued:
    reason: str
    next: str = ""
    id: str | None = None
    verdict: Verdict | None = None
    reverted: list[Reverted] = field(default_factory=list)
    applied: bool = False
    executed: int = 0
    tests: list[str] = field(default_factory=list)
    """The goal: the tests that were to pass. None where it was the check as a whole."""
    cause: list[Reverted] = field(default_factory=list)
    """The hunks at fault, even where they cannot be reversed."""
    would_break: list[str] = field(default_factory=list)
    """The tests that pass today, and fail or are lost without those hunks."""
    turns: list[CutTurn] = field(default_factory=list)
    brief: str = ""
    """Where no reversal is safe, what an agent needs to know to mend it by hand."""
    broken: str | None = None
    last_good: str | None = None
    kept: Kept | None = None
    minimal: bool = False
    """False if the search was cut short, so that fewer hunks might do."""
    interrupted: bool = False
    patch: str = ""
    """From today's files to the result or, where there is none, to the cause's reversal."""
    parts: list[FilePatch] = field(default_factory=list, metadata=NOT_IN_JSON)
    """The patch, file by file."""
    run: RunView | None = None
    restore: Restored | None = None

    @property
    def kept_in_words(self) -> str:
        if not self.kept:
            return ""
        lines, of_lines, hunks, of_hunks = self.kept
        share = (
            f"{lines:,} of {count(of_lines, 'line')}"
            if of_lines
            else f"{hunks:,} of {count(of_hunks, 'hunk')}"
        )
        words = f"Kept {share} changed since {self.last_good}."
        return words if self.minimal else f"{words} The search was cut short, so fewer hunks might do."

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.restore and self.restore.failed:
            return 4
        return 0 if self.id else 3 if self.verdict == Verdict.BLOCKED else 1
