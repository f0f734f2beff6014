"""`tm find-good`: the newest version that works, among save points and then the branch's commits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tm.model.run import Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search import find_good as search
from tm.sessions.cause import cause_of
from tm.store import runs, save_points
from tm.verify.checks import Checks
from tm.verify.gate import blocked_run, gate
from tm.verify.not_given import not_given
from tm.verify.options import CheckOptions
from tm.verify.weakened import with_weakening
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class FoundGood:
    found: str | None
    tried: list[RunView]
    executed: int = 0
    time: float | None = None
    description: str = ""
    likely_cause: str | None = None
    """Why that may be, when nothing passes."""

    @property
    def untested(self) -> list[RunView]:
        return [run for run in self.tried if run.verdict in (Verdict.INCOMPLETE, Verdict.ERROR)]

    @property
    def exit_code(self) -> int:
        return 0 if self.found else 3 if self.tried[-1].verdict == Verdict.BLOCKED else 1


def find_good(project: Project, options: CheckOptions, commits: int = 50, start: str = "now") -> FoundGood:
    world, refs = gate(project, options.command, options.approve_hash), Refs(project, "find-good")
    now = Version.of_point(project.store, point := refs.point(start))
    if isinstance(world, Unavailable):
        return FoundGood(None, [blocked_run(now.id, world)])

    def versions() -> Iterator[Version]:
        for each in [point, *save_points.history(project.store, point)]:
            yield Version.of_point(project.store, each)
        yield from map(refs.of_commit, refs.commits.first_parents(commits))

    with Checks(project, world, options) as check:
        found, tried = check.search(lambda: search.find_good(versions(), check))
    if found:
        tried[-1] = with_weakening(project, found, tried[-1])
        return FoundGood(found.id, tried, check.executed, found.time, _described(project, found))
    cause = None if tried[-1].verdict == Verdict.BLOCKED else _likely_cause(project, now, tried)
    return FoundGood(None, tried, check.executed, likely_cause=cause)


def _described(project: Project, version: Version) -> str:
    cause = cause_of(project, version)
    return cause.note or (cause.summary.partition("\n")[0] if cause.calls else version.description)


def _likely_cause(project: Project, now: Version, tried: list[RunView]) -> str:
    if runs.ever_passed(project.store, project.check_key) and not tried[0].custom:
        return (
            "Files that passed before fail now, so something outside them changed: a "
            "dependency, the toolchain, a service or the date."
        )
    ((commonest, _),) = Counter(run.cause for run in tried).most_common(1)
    example = next(run for run in tried if run.cause == commonest)
    if commonest != VerdictCause.FAILED:
        return f"{example.reason} {example.next}"
    withheld = not_given(project, now) if tried[0].cause != VerdictCause.DAMAGED else []
    lacking = f", or needs what it was not given: {'; '.join(withheld)}" if withheld else ""
    return f"The check itself is wrong{lacking}. Or the break is older than these versions (--limit)."
