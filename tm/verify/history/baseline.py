"""See to it that a failing version has a checked baseline to be compared with."""

from collections.abc import Callable
from contextlib import suppress

from tm.model.errors import TmError
from tm.model.run import Effort, Run, Verdict
from tm.model.settings import FILE_NAME
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.goal import failed_tests
from tm.store import save_points, state
from tm.store.reader import Reader
from tm.store.state import BaselineCommit
from tm.verify.checks import Checks
from tm.verify.history.records import Checked, since_baseline


def with_baseline(
    project: Project, checks: Checks, now: Checked, probe: Callable[[Version], Run] | None = None
) -> list[Checked]:
    """List the checked versions back to the baseline, newest first, and check the baseline if none has.

    It is the newest PASS, else the oldest save point. Where the tests failed there too, the break may be
    older than tm's records, and so it is the commit under that save point.
    `probe` checks those two more quickly.
    """
    store, version = project.store, now.version
    earlier = since_baseline(project, checks.check_key, version)
    if not version.point or not failed_tests(now.run):
        return earlier
    if earlier and earlier[-1].run.verdict == Verdict.PASS:
        if not earlier[-1].run.tests:  # It may have been checked before tm read reports.
            checks(earlier[-1].version, Effort.QUICK)
        return since_baseline(project, checks.check_key, version)
    oldest = Version.of_point(store, [version.point, *save_points.history(store, version.point)][-1])
    check = probe or (lambda each: checks(each, Effort.QUICK))
    looked_at = [Checked(oldest, run := now.run if oldest.content == version.content else check(oldest))]
    failed_then = not run.tests or {test.id for test in failed_tests(now.run)} & set(run.failing_tests)
    if not run.went_well and failed_then and (commit := _commit_under(project, oldest)):
        looked_at.append(Checked(commit, check(commit)))
        state.BASELINE_COMMIT.put(store, BaselineCommit(oldest.manifest.git.head, commit.content))
    return since_baseline(project, checks.check_key, version) + [each for each in looked_at if each.run.probe]


def _commit_under(project: Project, version: Version) -> Version | None:
    """Give the commit that a save point was made on, unless only tm's own settings tell them apart."""
    with suppress(TmError), Reader(project.store) as reader:
        if head := version.manifest.git.head:
            commit = Refs(project, "verify").resolve(f"git:{head}")
            changes = reader.changes(commit.manifest.tree, version.manifest.tree)
            return commit if any(change.path != FILE_NAME for change in changes) else None
    return None
