"""The versions between a good end and a bad one, which may be save points, commits or both."""

from dataclasses import dataclass
from itertools import takewhile

from tm.model.errors import UsageError
from tm.model.save_point import Commit, SavePoint
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.bisect import Bisect, Bisection
from tm.search.check import Check
from tm.search.goal import Goal
from tm.store import save_points
from tm.verify.checks import Checks

_GALLOP_COMMITS = 50


@dataclass(frozen=True)
class Span:
    versions: list[Version]
    """The good end first and the bad end last."""
    parents: list[list[int]] | None = None
    """The positions of each version's parents, where the history is not a line."""


class Spans:
    """Finds the span that holds a break, and the break in it."""

    def __init__(self, project: Project, refs: Refs, checks: Checks) -> None:
        self._project = project
        self._refs = refs
        self._checks = checks

    def locate_break(
        self,
        good: Version,
        bad: Version,
        goal: Goal,
        *,
        runs: int = 1,
        confirm: bool = True,
        check: Check[Version] | None = None,
    ) -> Bisection[Version]:
        """Bisect between two ends. `check` takes the place of the whole check."""
        span = self.between(good, bad)
        return Bisect(
            span.versions, check or self._checks, goal, parents=span.parents, runs=runs, confirm=confirm
        ).run()

    def save_points_before(self, version: Version) -> list[Version]:
        """List the save points that came before a version, newest first."""
        return self._before(version.point) if version.point else []

    def commits_before(self, version: Version) -> list[Version]:
        """List the newest commits that led to a version, newest first."""
        most = _GALLOP_COMMITS + 1 if version.commit else _GALLOP_COMMITS
        older = self._refs.commits.first_parents(most, _head_of(version) or "HEAD")
        return [self._refs.of_commit(each) for each in older if each != version.commit]

    def between(self, good: Version, bad: Version) -> Span:
        if good.commit:
            return self._from_commit(good.commit, bad)
        if not good.point or not bad.point:
            raise UsageError("With a commit as the bad end, the good end must be a commit too.")
        if len(points := save_points.between(self._project.store, good.point, bad.point)) < 2:
            raise UsageError(f"The good end, {good.id}, must be older than the bad end, {bad.id}.")
        return Span(list(map(self._of_point, points)))

    def _from_commit(self, good: Commit, bad: Version) -> Span:
        """Give the commits after `good`, and then the save points that were made on top of the last."""
        commits, tip = self._refs.commits, _head_of(bad)
        # As in git bisect, a good end on another branch stands for the commit where the two parted.
        base = commits.merge_base(good.sha, tip) if tip else None
        if not base or (bad.commit and base == bad.commit.sha):
            raise UsageError(
                f"The good end, {good.sha[:12]}, must come before the bad end, or share a past with it."
            )
        good = commits.resolve(base)
        suspects = commits.between(good.sha, tip)
        inside = {good.sha, *(commit.sha for commit in suspects)}
        outside = dict.fromkeys(p for commit in suspects for p in commit.parents if p not in inside)
        taken_as_good = [good, *map(commits.resolve, outside)]
        position = {commit.sha: number for number, commit in enumerate([*taken_as_good, *suspects])}
        parents: list[list[int]] = [[] for _ in taken_as_good]
        # A root commit of an unrelated history that was merged in is a suspect like any other.
        parents += [[position[parent] for parent in commit.parents] or [0] for commit in suspects]
        versions = list(map(self._refs.of_commit, [*taken_as_good, *suspects]))
        if bad.point:
            for version in [*self._on_top_of(tip, bad.point), bad]:
                parents.append([len(versions) - 1])
                versions.append(version)
        return Span(versions, parents)

    def _on_top_of(self, head: str, bad: SavePoint) -> list[Version]:
        """Give the save points before `bad` that were made while git was at this commit, oldest first."""
        return list(takewhile(lambda version: _head_of(version) == head, self._before(bad)))[::-1]

    def _before(self, point: SavePoint) -> list[Version]:
        return list(map(self._of_point, save_points.history(self._project.store, point)))

    def _of_point(self, point: SavePoint) -> Version:
        return Version.of_point(self._project.store, point)


def _head_of(version: Version) -> str:
    return version.commit.sha if version.commit else version.manifest.git.head
