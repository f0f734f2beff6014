"""The operations that the TUI can run. Each is called in a thread, with a project of its own."""

from collections.abc import Callable
from dataclasses import dataclass

from tm.model.text import listed
from tm.operations import goto as going
from tm.operations import undo as undoing
from tm.operations import verify as verifying
from tm.operations.searching import bisect as bisecting
from tm.operations.searching import find_good as finding
from tm.operations.searching import rescue as rescuing
from tm.project.project import Project
from tm.restore.restoring import Restored
from tm.tui import lines
from tm.tui.lines import Line
from tm.verify.options import CheckOptions


@dataclass(frozen=True)
class TaskResult:
    headline: str
    lines: list[Line]
    go_to: str | None = None
    then: "Task | None" = None
    """Changes the folder. The headline is then the question, and the lines are the plan."""


Task = Callable[[Project, CheckOptions], TaskResult]


def verify(ref: str) -> Task:
    def task(project: Project, options: CheckOptions) -> TaskResult:
        run = verifying.verify(project, [ref], options).runs[0]
        return TaskResult(f"{run.id}: {run.verdict}", lines.verdict(run))

    return task


def find_good(project: Project, options: CheckOptions) -> TaskResult:
    result = finding.find_good(project, options)
    certainty = "known to work" if result.untested else "that works"
    headline = (
        f"{result.found} is the newest version {certainty}."
        if result.found
        else "No version is known to pass."
    )
    tried = [
        line for run in result.tried for line in lines.verdict(run)[: None if run is result.tried[-1] else 1]
    ]
    return TaskResult(headline, tried + lines.plain(result.likely_cause or ""), result.found)


def bisect(project: Project, options: CheckOptions) -> TaskResult:
    result = bisecting.bisect(project, options)
    evidence = [
        *(lines.verdict(result.run) if result.run else ()),
        *lines.patch(result.diff.patch if result.diff else ""),
    ]
    if result.first_bad and result.cause:
        return TaskResult(
            f"{result.first_bad} broke it.", lines.plain(result.cause.summary) + evidence, result.first_bad
        )
    if result.candidates:
        return TaskResult(
            f"The break is in one of {listed(result.candidates)}.", evidence, result.candidates[-1]
        )
    return TaskResult(f"Inconclusive. {result.reason}", evidence)


def rescue(project: Project, options: CheckOptions) -> TaskResult:
    result = rescuing.rescue(project, options)
    if not result.reverted or not result.run or result.interrupted:
        return TaskResult("Stopped." if result.interrupted else result.reason, lines.plain(result.next))

    def apply(project: Project, _: CheckOptions) -> TaskResult:
        restored = rescuing.apply(project, result).restore
        assert restored
        return _done(restored)

    return TaskResult(
        f"{result.reason} {result.kept_in_words} Apply it?",
        lines.verdict(result.run) + lines.patch(result.patch),
        then=apply,
    )


def goto(ref: str) -> Task:
    return _asking(lambda project, dry_run: going.goto(project, ref, [], dry_run=dry_run))


def undo() -> Task:
    return _asking(lambda project, dry_run: undoing.undo(project, dry_run=dry_run))


def _asking(restore: Callable[[Project, bool], Restored], confirmed: Restored | None = None) -> Task:
    """With a live agent the folder moves on, so a plan is carried out only while it is the one confirmed."""

    def task(project: Project, _: CheckOptions) -> TaskResult:
        plan = restore(project, True)
        if not (plan.written or plan.deleted or plan.folders):
            return TaskResult(f"Nothing to change for {plan.id}.", _report(plan))
        if plan == confirmed:
            return _done(restore(project, False))
        question = f"Make the folder match {plan.id}? The present is saved first."
        return TaskResult(
            "The plan has changed. " * bool(confirmed) + question, _report(plan), then=_asking(restore, plan)
        )

    return task


def _done(result: Restored) -> TaskResult:
    return TaskResult(f"Restored {result.id}: {result.tally}. Press u to undo.", _report(result), "latest")


def _report(result: Restored) -> list[Line]:
    return [
        *lines.listing("write ", result.written, "yellow"),
        *lines.listing("delete", result.deleted, "red"),
        *lines.listing("folder", result.folders, ""),
        *((f"not restored: {row.path} ({row.reason})", "") for row in result.not_restored),
        *((f"{path} changes; run {command}", "") for path, command in result.dependencies if command),
        *((note, "dim") for note in result.notes),
    ]
