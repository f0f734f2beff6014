"""`tm rescue`: undo only what broke the project, and prove the result."""

from collections.abc import Sequence
from dataclasses import replace

from tm.model.plan import RestoreKind
from tm.model.run import Effort, Verdict
from tm.model.text import listed
from tm.operations.searching.rescuing.attempt import Attempt
from tm.operations.searching.rescuing.guard import harm_between
from tm.operations.searching.rescuing.result import Rescued, Wishes
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.restoring import restore
from tm.verify.checks import Checks
from tm.verify.gate import blocked_run, gate
from tm.verify.history.records import Checked
from tm.verify.options import CheckOptions
from tm_sandbox.protocol import Unavailable


def rescue(
    project: Project,
    options: CheckOptions,
    *,
    good: str | None = None,
    revert_tests: bool = False,
    max_runs: int | None = None,
    tests: Sequence[str] = (),
) -> Rescued:
    """Find the hunks to reverse, and keep the result as a proposed save point. `apply` restores it."""
    world = gate(project, options.command, options.approve_hash)
    if isinstance(world, Unavailable):
        return Rescued(world.reason, world.fix, verdict=Verdict.BLOCKED, run=blocked_run("now", world))
    refs = Refs(project, "rescue")
    now = refs.point("now")
    today, harms = Version.of_point(project.store, now), dict[str, list[str]]()

    def harm(trial: Version) -> list[str]:
        if trial.content not in harms:
            harms[trial.content] = _harm_under_the_approved_check(project, options, today, trial)
        return harms[trial.content]

    wishes = Wishes(
        refs.resolve(good) if good else None, tests, revert_tests, max_runs, harm, options.progress
    )
    with Checks(project, world, options, warm=True) as checks:
        result = checks.search(Attempt(project, checks, refs, now, wishes).run)
        return replace(result, executed=checks.executed)


def _harm_under_the_approved_check(
    project: Project, options: CheckOptions, today: Version, trial: Version
) -> list[str]:
    """A one-off check knows nothing of what else works, so the project's own has the last word."""
    if not options.custom or isinstance(world := gate(project), Unavailable):
        return []
    options.progress("running the approved check too")
    with Checks(project, world, replace(options, command=None, overlay=(), overlay_from=None)) as checks:

        def harm() -> list[str]:
            after = Checked(trial, checks(trial, Effort.CERTIFIED, [(today, Effort.CERTIFIED)]))
            return harm_between(project, checks, Checked(today, checks(today, Effort.CERTIFIED)), after)

        return checks.search(harm)


def apply(project: Project, result: Rescued) -> Rescued:
    """Make the folder match the result of a rescue, if it has one."""
    if not result.id or not result.reverted or not result.broken:
        return result
    refs = Refs(project, "rescue")
    restored = restore(
        project, refs.resolve(result.id), [], RestoreKind.RESCUE, only_from=refs.point(result.broken).content
    )
    result = replace(result, applied=True, restore=restored, next="tm undo reverses it.")
    if not restored.failed:
        return result
    left = listed([f"{row.path} ({row.reason})" for row in restored.not_restored], 8)
    reason = f"The rescue was applied only in part, so the folder is not what passed. Not restored: {left}."
    return replace(result, reason=reason, verdict=restored.verdict, run=None)
