"""The versions between a good end and a bad one, which may be save points, commits or both."""

from dataclasses import dataclass
from itertools import takewhile

from tm.model.errors import UsageError
from tm.model.run import Effort, Verdict
from tm.model.save_point import Commit, SavePoint
from tm.project.last_good import last_good
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.search.bisect import Bisect, Bisection, BisectOutcome, gallop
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
        self, good: Version | None, bad: Version, *, runs: int = 1, confirm: bool = True
    ) -> Bisection[Version]:
        """Bisect between two ends. With no good end, look for one first."""
        if good:
            span = self._between(good, bad)
        else:
            run = self._checks(bad, Effort.QUICK)
            if run.verdict == Verdict.PASS and runs == 1:
                run = self._checks(bad, Effort.CERTIFIED)
                reason = f"{run.id} passes, so there is no break to find."
                return Bisection(BisectOutcome.INCONCLUSIVE, reason, run=run)
            if not (good := self._good_end(bad)):
                return Bisection(BisectOutcome.INCONCLUSIVE, f"No version before {run.id} passes.", run=run)
            span = self._between(good, bad)
        return Bisect(span.versions, self._checks, parents=span.parents, runs=runs, confirm=confirm).run()

    def _good_end(self, bad: Version) -> Version | None:
        """Give the newest PASS on record before `bad`, or else one found by going back in growing strides."""
        commits = self._refs.commits
        if bad.point:
            key = self._checks.check_key
            if known := last_good(self._project, before=bad.point, check_key=key, certified=False):
                return self._of_point(known)
            if found := gallop(self._before(bad.point), self._checks):
                return found
            older = commits.first_parents(_GALLOP_COMMITS, _head_of(bad) or "HEAD")
        else:
            older = commits.first_parents(_GALLOP_COMMITS + 1, _head_of(bad))
        return gallop([self._refs.of_commit(each) for each in older if each != bad.commit], self._checks)

    def _between(self, good: Version, bad: Version) -> Span:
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
        if not tip or not commits.is_ancestor(good.sha, tip) or good == bad.commit:
            raise UsageError(f"The good end, {good.sha[:12]}, must be an ancestor of the bad end.")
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
