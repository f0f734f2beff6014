"""`tm bisect`: name the change that broke the project."""

from dataclasses import dataclass, field

from tm.model.run import Effort, Run, Verdict
from tm.operations.cause import Cause, cause_of
from tm.operations.checks import Checks, Options
from tm.operations.compare import Diff, compare
from tm.operations.gate import blocked_run, gate
from tm.operations.project import Project
from tm.operations.refs import Refs
from tm.operations.span import Place, Spans
from tm.operations.weakened import Tests, overlay_options
from tm.search.bisect import Bisect, Bisection, Outcome
from tm_sandbox.protocol import Unavailable


@dataclass(frozen=True)
class Bisected:
    outcome: Outcome
    reason: str
    run: Run | None
    """Of the first version known to be bad, or the one that ended the search."""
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
        if self.outcome != Outcome.INCONCLUSIVE:
            return 0
        return 3 if self.run and self.run.verdict == Verdict.BLOCKED else 1


def bisect(
    project: Project, options: Options, good: str | None = None, bad: str | None = None, runs: int = 1
) -> Bisected:
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Bisected(Outcome.INCONCLUSIVE, world.reason, blocked_run(bad or "now", world))
    with Checks(project, world, options) as checks:
        spans = Spans(project, Refs(project, "bisect"), checks)
        ends = spans.place(good) if good else None, spans.place(bad or "now")
        found = checks.search(lambda: locate(spans, *ends, runs=runs))
    if found.last_good is None or not found.run:
        return Bisected(found.outcome, found.reason, found.run, checks.executed)
    last_good, candidates = (
        spans.version(found.last_good),
        [spans.version(place) for place in found.candidates],
    )
    culprit = candidates[0] if found.outcome == Outcome.FOUND else None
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
        commit=culprit.commit if culprit else None,
        time=culprit.time if culprit else None,
        failing_tests=found.run.failing_tests,
        diff=diff,
        older_bug=again if only_tests and not options.custom else None,
    )


def locate(
    spans: Spans, good: Place | None, bad: Place, *, runs: int = 1, rough: bool = False
) -> Bisection[Place]:
    if good is not None:
        span = spans.between(good, bad)
    else:
        run = spans(bad, Effort.QUICK)
        if run.verdict == Verdict.PASS and runs == 1:
            run = spans(bad, Effort.CERTIFIED)
            return Bisection(Outcome.INCONCLUSIVE, f"{run.id} passes, so there is no break to find.", run=run)
        if not (found := spans.back_from(bad)):
            return Bisection(Outcome.INCONCLUSIVE, f"No version before {run.id} passes.", run=run)
        span = found
    return Bisect(span.places, spans, parents=span.parents, runs=runs, rough=rough).run()
