"""The versions between a good end and a bad one, which may be save points, commits or both."""

from collections.abc import Iterable
from dataclasses import dataclass

from tm.capture.commits import Commit
from tm.model.errors import UsageError
from tm.model.run import Effort, Run, Verdict
from tm.model.save_point import SavePoint
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version, manifest_of, of_point
from tm.search.bisect import Bisect, Bisection, BisectOutcome, gallop
from tm.store import save_points
from tm.verify.checks import Checks

Place = SavePoint | Commit
"""A version that has not been read yet: most of a span never is."""
_GALLOP_COMMITS = 50


@dataclass(frozen=True)
class Span:
    places: list[Place]
    """The good end first and the bad end last."""
    parents: list[list[int]] | None = None


class Spans:
    """Finds spans, and is the `check` for searches over them."""

    def __init__(self, project: Project, refs: Refs, checks: Checks) -> None:
        self._project = project
        self._refs = refs
        self._checks = checks
        self._read: dict[str, Version] = {}

    def place(self, ref: str) -> Place:
        if ref.startswith("git:"):
            return self._refs.commits.resolve(ref.removeprefix("git:"))
        return self._refs.point(ref)

    def version(self, place: Place) -> Version:
        if isinstance(place, SavePoint):
            return of_point(place)
        if place.sha not in self._read:
            self._read[place.sha] = self._refs.of_commit(place)
        return self._read[place.sha]

    def __call__(self, place: Place, effort: Effort, upcoming: Iterable[tuple[Place, Effort]] = (), /) -> Run:
        return self._checks(self.version(place), effort, ((self.version(p), e) for p, e in upcoming))

    def between(self, good: Place, bad: Place) -> Span:
        if isinstance(good, SavePoint):
            if not isinstance(bad, SavePoint):
                raise UsageError("With a commit as the bad end, the good end must be a commit too.")
            if len(points := save_points.between(self._project.store, good, bad)) < 2:
                raise UsageError(f"The good end, {good.id}, must be older than the bad end, {bad.id}.")
            return Span([*points])
        commits = self._refs.commits
        tip = bad.sha if isinstance(bad, Commit) else self._head_of(bad)
        if not tip or not commits.is_ancestor(good.sha, tip) or good == bad:
            raise UsageError(f"The good end, {good.sha[:12]}, must be an ancestor of the bad end.")
        inner_commits = commits.between(good.sha, tip)
        inside = {good.sha, *(commit.sha for commit in inner_commits)}
        outside = dict.fromkeys(p for commit in inner_commits for p in commit.parents if p not in inside)
        ordered = [good, *map(commits.resolve, outside), *inner_commits]
        position = {commit.sha: number for number, commit in enumerate(ordered)}
        # A root commit of an unrelated history that was merged in is a suspect like any other.
        parents: list[list[int]] = [[] for _ in range(1 + len(outside))] + [
            [position[p] for p in c.parents] or [0] for c in inner_commits
        ]
        span = Span(list(ordered), parents)
        if isinstance(bad, SavePoint):
            for point in self._since_commit(bad, tip):
                parents.append([len(span.places) - 1])
                span.places.append(point)
        return span

    def back_from(self, bad: Place) -> Span | None:
        """From the newest known PASS before `bad`, or else from one found by galloping back."""
        older: list[Place] = []
        if isinstance(bad, SavePoint):
            points, passes = self._before(bad), self._checks.known_passes()
            known = next((p for p in points if p.content in passes and p.content != bad.content), None)
            if known:
                return self.between(known, bad)
            older += points
            if (found := gallop(older, self)) is not None:
                return self.between(older[found], bad)
            commits = self._refs.commits.first_parents(_GALLOP_COMMITS, self._head_of(bad) or "HEAD")
        else:
            commits = self._refs.commits.first_parents(_GALLOP_COMMITS + 1, bad.sha)
            commits = [commit for commit in commits if commit.sha != bad.sha]
        found = gallop(commits, self)
        return None if found is None else self.between(commits[found], bad)

    def _before(self, bad: SavePoint) -> list[SavePoint]:
        return save_points.lineage(self._project.store, bad)

    def _head_of(self, point: SavePoint) -> str:
        return manifest_of(self._project, of_point(point)).git.head

    def _since_commit(self, bad: SavePoint, head: str) -> list[SavePoint]:
        """The save points made on top of a commit, up to `bad`, oldest first."""
        points = [bad]
        for point in self._before(bad):
            if self._head_of(point) != head:
                break
            points.append(point)
        return points[::-1]


def locate(
    spans: Spans, good: Place | None, bad: Place, *, runs: int = 1, rough: bool = False
) -> Bisection[Place]:
    if good is not None:
        span = spans.between(good, bad)
    else:
        run = spans(bad, Effort.QUICK)
        if run.verdict == Verdict.PASS and runs == 1:
            run = spans(bad, Effort.CERTIFIED)
            return Bisection(
                BisectOutcome.INCONCLUSIVE, f"{run.id} passes, so there is no break to find.", run=run
            )
        if not (found := spans.back_from(bad)):
            return Bisection(BisectOutcome.INCONCLUSIVE, f"No version before {run.id} passes.", run=run)
        span = found
    return Bisect(span.places, spans, parents=span.parents, runs=runs, rough=rough).run()
