"""`tm bisect`: name the change that broke the project."""

from dataclasses import dataclass, field

from tm.changes.compare import Diff, compare
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.project.project import Project
from tm.project.refs import Refs
from tm.search.bisect import BisectOutcome
from tm.sessions.cause import Cause, cause_of
from tm.verify.checks import Checks
from tm.verify.gate import blocked_run, gate
from tm.verify.options import CheckOptions
from tm.verify.spans import Spans
from tm.verify.weakened import Tests, overlay_options
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Bisected:
    outcome: BisectOutcome
    reason: str
    run: RunView | None
    """The run of the first version known to be bad, or the one that ended the search."""
    executed: int = 0
    first_bad: str | None = None
    last_good: str | None = None
    candidates: list[str] = field(default_factory=list)
    cause: Cause | None = None
    commit: str | None = None
    time: float | None = None
    failing_tests: tuple[str, ...] = ()
    diff: Diff | None = None
    older_bug: str | None = None
    """Where only tests changed, the command that looks for the bug they may have found."""

    @property
    def exit_code(self) -> int:
        if self.outcome != BisectOutcome.INCONCLUSIVE:
            return 0
        return 3 if self.run and self.run.verdict == Verdict.BLOCKED else 1


def bisect(
    project: Project, options: CheckOptions, good: str | None = None, bad: str | None = None, runs: int = 1
) -> Bisected:
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Bisected(BisectOutcome.INCONCLUSIVE, world.reason, blocked_run(bad or "now", world))
    with Checks(project, world, options) as checks:
        refs = Refs(project, "bisect")
        ends = refs.resolve(good) if good else None, refs.resolve(bad or "now")
        found = checks.search(lambda: Spans(project, refs, checks).locate_break(*ends, runs=runs))
    if found.last_good is None or not found.run:
        return Bisected(found.outcome, found.reason, found.run, checks.executed)
    last_good, candidates = found.last_good, found.candidates
    culprit = candidates[0] if found.outcome == BisectOutcome.FOUND else None
    diff = compare(project, last_good, candidates[-1], [])
    tests = Tests(project.settings)
    only_tests = diff.files and all(f.status != "deleted" and tests.is_path(f.path) for f in diff.files)
    again = f"tm bisect {overlay_options(file.path for file in diff.files)}"
    return Bisected(
        outcome=found.outcome,
        reason=found.run.reason,
        run=found.run,
        executed=checks.executed,
        first_bad=culprit.id if culprit else None,
        last_good=last_good.id,
        candidates=[version.id for version in candidates],
        cause=cause_of(project, culprit) if culprit else None,
        commit=culprit.commit.sha if culprit and culprit.commit else None,
        time=culprit.time if culprit else None,
        failing_tests=found.run.failing_tests,
        diff=diff,
        older_bug=again if only_tests and not options.custom else None,
    )
