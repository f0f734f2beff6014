"""The operations that the TUI can run. Each is called in a thread, with a project of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tm import wording
from tm.model.run_words import counted
from tm.operations import goto as going
from tm.operations import undo as undoing
from tm.operations import verify as verifying
from tm.operations.confirming import PlanChangedError
from tm.operations.searching import bisect as bisecting
from tm.operations.searching import find_good as finding
from tm.operations.searching import rescue as rescuing
from tm.project.project import Project
from tm.restore.restoring import Restored
from tm.tui import lines
from tm.tui.lines import Line
from tm.verify.options import CheckOptions
from tm.wording import unstyled


@dataclass(frozen=True)
class TaskResult:
    headline: str
    lines: list[Line]
    go_to: str | None = None
    then: "Task | None" = None
    """What to run if the user says yes. The headline is then the question, and the lines are the plan."""


Task = Callable[[Project, CheckOptions], TaskResult]


def verify(ref: str) -> Task:
    def task(project: Project, options: CheckOptions) -> TaskResult:
        run = verifying.verify(project, [ref], options).runs[0]
        headline = f"{run.id}: {run.verdict}  {counted(run.tests, briefly=True)}"
        return TaskResult(headline.rstrip(), lines.verdict(run))

    return task


def find_good(project: Project, options: CheckOptions) -> TaskResult:
    result = finding.find_good(project, options)
    headline = "No version is known to pass."
    if result.found:
        headline = f"{unstyled(wording.newest_working(result))}."
    tried = [lines.verdict(run)[0] for run in result.tried[:-1]]
    if result.tried:
        tried += lines.verdict(result.tried[-1])
    return TaskResult(headline, tried + lines.plain(result.likely_cause or ""), result.found)


def bisect(project: Project, options: CheckOptions) -> TaskResult:
    result = bisecting.bisect(project, options)
    evidence = [
        *(lines.verdict(result.run) if result.run else ()),
        *lines.patch(result.diff.patch if result.diff else ""),
    ]
    if result.first_bad and result.cause:
        return TaskResult(
            f"{unstyled(wording.broke_it(result.first_bad))}.",
            lines.plain(result.cause.summary) + evidence,
            result.first_bad,
        )
    if result.candidates:
        return TaskResult(
            f"{unstyled(wording.break_among(result.candidates, 5))}.", evidence, result.candidates[-1]
        )
    return TaskResult(unstyled(wording.inconclusive(result.reason)), evidence)


def rescue(project: Project, options: CheckOptions) -> TaskResult:
    result = rescuing.rescue(project, options)
    if not result.reverted or not result.run or result.interrupted:
        advice = "\n".join(filter(None, (result.brief, result.next)))
        return TaskResult("Stopped." if result.interrupted else result.reason, lines.plain(advice))

    def apply(project: Project, _: CheckOptions) -> TaskResult:
        restored = rescuing.apply(project, result).restore
        assert restored
        return _done(restored)

    costs = [line for turn in result.turns for line in lines.plain(turn.cost)]
    return TaskResult(
        f"{result.reason} {result.kept_in_words} Apply it?",
        lines.verdict(result.run) + costs + lines.patch(result.patch),
        then=apply,
    )


def goto(ref: str) -> Task:
    return _asking(partial(going.goto, ref=ref, paths=[]))


def undo() -> Task:
    return _asking(undoing.undo)


def _asking(restore: Callable[..., Restored], preface: str = "") -> Task:
    """Make a task that shows the plan of `goto` or `undo`, and asks again if that changes meanwhile."""

    def ask(project: Project, _: CheckOptions) -> TaskResult:
        plan = restore(project, dry_run=True)
        if not wording.changes_anything(plan):
            return TaskResult(wording.nothing_to_change(plan), _report(plan))
        question = f"{preface}Make the folder match {plan.id}? The present is saved first."
        return TaskResult(question, _report(plan), then=partial(carry_out, plan))

    def carry_out(plan: Restored, project: Project, options: CheckOptions) -> TaskResult:
        try:
            return _done(restore(project, confirmed=plan))
        except PlanChangedError:
            return _asking(restore, "The plan has changed. ")(project, options)

    return ask


def _done(result: Restored) -> TaskResult:
    return TaskResult(f"{unstyled(wording.restored(result))} Press u to undo.", _report(result), "latest")


def _report(result: Restored) -> list[Line]:
    return [
        *lines.listing("write ", result.written, "yellow"),
        *lines.listing("delete", result.deleted, "red"),
        *lines.listing("folder", result.folders, ""),
        *((f"not restored: {row.path} ({row.reason})", "") for row in result.not_restored),
        *((f"{path} changes; run {command}", "") for path, command in result.dependencies if command),
        *((note, "dim") for note in result.notes),
    ]
