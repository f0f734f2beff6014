"""What the history offers a rescue to reverse, as hunks of today's files."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

from tm.changes.hunks import hunks_between, step_today, with_locks_whole
from tm.model.hunk import Hunk, HunkKind
from tm.model.save_point import FOLDER, Manifest, SavePoint, within
from tm.project.project import Project
from tm.project.versions import Version
from tm.restore.plan import KEPT_UNLESS_NAMED
from tm.search.rescue import Suspects
from tm.store import save_points
from tm.store.reader import Reader
from tm.verify.weakened import Tests

_MAX_STEPS = 50


class Changes:
    """From the last good version to now."""

    def __init__(self, project: Project, good: Version, now: SavePoint) -> None:
        self.good = good
        self._project = project
        self._store = project.store
        self._before = good.manifest
        self._today = Version.of_point(self._project.store, now).manifest
        self._points = save_points.between(project.store, good.point, now) if good.point else []
        self.is_test = cache(Tests(project.settings).reversal_loses_tests)
        self.everything = self.until(self._today)

    def until(self, end: Manifest) -> list[Hunk]:
        return self._reversible(hunks_between(self._store, self._before, end))

    def suspects(self, first_bad: Version) -> Suspects:
        clean, tangled = step_today(self._store, self._before, first_bad.manifest, self._today)
        culprit = self._reversible(clean + tangled)
        return Suspects(
            culprit, self.everything, self.is_test, lambda whole: self._parts(whole, clean), self._later_steps
        )

    def with_displaced(self, hunks: list[Hunk]) -> list[Hunk]:
        """A file that comes back removes whatever has taken its place, or that of its folder."""
        back = [hunk.path for hunk in hunks if hunk.kind == HunkKind.DELETED]
        added = (hunk for hunk in self.everything if hunk.kind == HunkKind.ADDED and hunk not in hunks)
        return hunks + [h for h in added if any(within(h.path, p) or within(p, h.path) for p in back)]

    def _reversible(self, hunks: list[Hunk]) -> list[Hunk]:
        """Not what a restore would leave alone, nor a rename whose old name another file has taken."""
        with Reader(self._store) as reader:
            return [
                hunk
                for hunk in with_locks_whole(hunks)
                if hunk.path not in KEPT_UNLESS_NAMED
                and not self._today.why_unsaved(hunk.path)
                and not (
                    hunk.former_path
                    and (held := reader.entry(self._today.tree, hunk.former_path))
                    and held.kind != FOLDER
                )
            ]

    def _step(self, before: SavePoint, after: SavePoint) -> list[Hunk]:
        """Those of a step's hunks that later steps left alone."""
        ends = (Version.of_point(self._project.store, point).manifest for point in (before, after))
        return self._reversible(step_today(self._store, next(ends), next(ends), self._today)[0])

    def _later_steps(self) -> Iterator[list[Hunk]]:
        for after, before in islice(pairwise(reversed(self._points[1:])), _MAX_STEPS):
            yield self._step(before, after)

    def _parts(self, whole: Hunk, of_one_step: list[Hunk]) -> list[Hunk]:
        """Neighbouring lines that different steps changed are one hunk between the ends, but need not be."""
        if whole.kind != HunkKind.LINES or whole in of_one_step or len(whole.present) + len(whole.former) < 2:
            return []
        with Reader(self._store) as reader:
            entries = {point: reader.entry(point.tree, whole.path) for point in self._points}
        steps = [(a, b) for a, b in pairwise(self._points) if entries[a] != entries[b]]
        parts: list[Hunk] = []
        for part in (part for step in steps[:_MAX_STEPS] for part in self._step(*step)):
            inside = (part.path, part.kind) == (
                whole.path,
                HunkKind.LINES,
            ) and whole.start <= part.start <= part.end <= whole.end
            if inside and not any(map(part.overlaps, parts)):
                parts.append(part)
        if len(parts) > 1 or len(steps) < 2 or len(whole.present) != len(whole.former):
            return parts
        # A later step rewrote these lines in place, as a formatter does, so each can go back by itself.
        pairs = enumerate(zip(whole.present, whole.former, strict=True))
        return [
            replace(whole, start=whole.start + n, present=(new,), former=(old,))
            for n, (new, old) in pairs
            if new != old
        ]
