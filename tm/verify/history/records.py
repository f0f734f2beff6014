"""The recorded runs of the versions that came before one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tm.model.errors import TmError
from tm.model.run import Run, Verdict
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.store import runs, save_points, state


class Checked(NamedTuple):
    version: Version
    run: Run


def checked_before(project: Project, check_key: str, version: Version) -> Iterator[Checked]:
    """Give the checked versions before this one, newest first, down to the commit under the oldest."""
    if not version.point:
        return
    store = project.store
    unseen = set(runs.verdicts(store, check_key)) - {version.content}
    for point in save_points.history(store, version.point):
        if point.content in unseen and (run := runs.standing(store, point.content, check_key)):
            unseen.remove(point.content)
            yield Checked(Version.of_point(store, point), run)
    commit = state.BASELINE_COMMIT.get(store)
    if commit and commit.content in unseen and (run := runs.standing(store, commit.content, check_key)):
        with suppress(TmError):  # The repository may have lost it.
            yield Checked(Refs(project, "verify").resolve(f"git:{commit.sha}"), run)


def since_baseline(project: Project, check_key: str, version: Version) -> list[Checked]:
    """List the checked versions before this one, newest first. The last is the newest PASS, or the oldest."""
    found = []
    for each in checked_before(project, check_key, version):
        found.append(each)
        if each.run.verdict == Verdict.PASS:
            break
    return found


def before_baseline(project: Project, check_key: str, earlier: list[Checked]) -> Iterator[Checked]:
    """Give the checked versions before the last of `earlier`, newest first."""
    return checked_before(project, check_key, earlier[-1].version) if earlier else iter(())
