"""Take steps out of today's files, newest first, and find the later steps that stand in the way."""

from bisect import bisect_left
from itertools import accumulate

from tm.capture import databases
from tm.changes.flaws import Flaw
from tm.changes.three_way import Merged, changed_paths
from tm.changes.undoing import Dangling, without_step
from tm.model.plan import Skip, WhySkipped
from tm.model.save_point import Manifest, within
from tm.operations.reverting.selection import Selected, Selector
from tm.project.project import Project
from tm.restore.database_rules import DatabaseRules
from tm.restore.plan import KEPT_UNLESS_NAMED, other_worktrees
from tm.sessions.contributions import Contribution, stretches
from tm.store.listing import Listing
from tm.store.manifests import content_id
from tm.store.reader import Reader

_MOST_FLAWS = 5
"""For how many flaws a later step is looked for, before all count as the steps' own."""


class Unwinding:
    """Works out today's files without some steps, and without the later ones that conflict with that."""

    def __init__(self, project: Project, selector: Selector, today: Manifest) -> None:
        self._project = project
        self._selector = selector
        self._today = today
        self.manifest = today
        self.undone: set[Contribution] = set()
        self.later: list[Selected] = []
        """What had to go too."""
        self.conflicts: dict[str, list[Selected]] = {}
        """Each path that was in conflict, with the later steps involved."""
        self.left_alone: dict[str, Skip] = {}
        self.dangling: list[Flaw] = []
        """What later work would have lost, had it stayed."""
        self.flaws: list[Flaw] = []
        """What is wrong with the result, whatever later work stays."""
        self._dangling = Dangling(project.store, today)
        self._peeled: dict[tuple[str, Contribution], Manifest] = {}

    def undo(self, steps: list[Contribution]) -> bool:
        """Take the steps out. Gives False at a conflict that taking out later steps does not end."""
        pending = set(steps)
        while self._merge_out(pending):
            self.flaws = self._dangling.of(self.manifest) if self.undone else []
            if not (found := next(filter(None, map(self._behind, self.flaws[:_MOST_FLAWS])), None)):
                return True
            obstacle, flaws = found
            self.dangling += flaws
            # Steps come out newest first, so it starts again.
            pending = self.undone | self._give_up(obstacle, sorted({flaw.path for flaw in flaws}), set())
            self.manifest, self.undone = self._today, set()
        return False

    def _merge_out(self, pending: set[Contribution]) -> bool:
        while pending:
            stretch = stretches(pending)[-1]
            merged, left_alone = self._without(self.manifest, stretch)
            if not merged.conflicts:
                self.manifest = merged.manifest
                self.left_alone |= left_alone
                self.undone.update(stretch)
                pending.difference_update(stretch)
                continue
            found = self._in_the_way(stretch, merged)
            if not found or found[0] in pending:
                self.conflicts |= {path: [] for path in merged.conflicts}
                return False
            pending |= self._give_up(*found, pending) - self.undone
        return True

    def _give_up(
        self, obstacle: Contribution, paths: list[str], pending: set[Contribution]
    ) -> set[Contribution]:
        """Note that a later step conflicts at some paths, and give the steps that go with it."""
        selected = self._selector.with_its_turn(obstacle, [*self.undone, *pending])
        self.later.append(selected)
        for path in paths:
            self.conflicts.setdefault(path, []).append(selected)
        return {obstacle, *selected.contributions}

    def _behind(self, flaw: Flaw) -> tuple[Contribution, list[Flaw]] | None:
        """Find the later step without which the result would not have a flaw, and all that it causes."""
        oldest = min(self.undone, key=lambda step: step.place)
        later, peeled = self._peeling(oldest, self._dangling.paths_behind(flaw, oldest.after.manifest))
        needed = bisect_left(peeled, True, 1, key=lambda each: flaw not in self._dangling.of(each))
        if needed == len(peeled):
            return None
        with_it, without = (set(self._dangling.of(each)) for each in peeled[needed - 1 : needed + 1])
        return later[needed - 1], [each for each in self.flaws if each in with_it and each not in without]

    def _peeling(self, step: Contribution, paths: set[str]) -> tuple[list[Contribution], list[Manifest]]:
        """List the later steps that changed some paths, newest first, and the result as each comes off."""
        later = [each for each in self._selector.later(step, paths) if each not in self.undone][::-1]
        return later, list(accumulate(later, self._peel, initial=self.manifest))

    def _in_the_way(
        self, stretch: list[Contribution], merged: Merged
    ) -> tuple[Contribution, list[str]] | None:
        """Find the oldest later step that must go, and the paths at which it conflicts.

        Later steps are peeled off, newest first. The one after which the stretch comes out cleanly is it.
        """
        names = {name for each in merged.conflicts.values() for name in each}
        later, peeled = self._peeling(stretch[-1], names)
        needed = bisect_left(peeled, True, 1, key=lambda each: not self._without(each, stretch)[0].conflicts)
        if needed == len(peeled):
            return None
        its_own = {
            name for each in self._without(peeled[needed - 1], stretch)[0].conflicts.values() for name in each
        }
        return later[needed - 1], [path for path, each in merged.conflicts.items() if each & its_own]

    def _peel(self, current: Manifest, step: Contribution) -> Manifest:
        """Take a step out as far as it will go. A chain of conflicts asks for the same steps many times."""
        if (key := (content_id(current), step)) not in self._peeled:
            self._peeled[key] = self._without(current, [step])[0].manifest
        return self._peeled[key]

    def _without(self, current: Manifest, stretch: list[Contribution]) -> tuple[Merged, dict[str, Skip]]:
        """Merge a stretch out of a version. Also gives the paths that a restore would not change."""
        store, covers = self._project.store, stretch[0].covers
        before, after = stretch[0].before.manifest, stretch[-1].after.manifest
        left_alone: dict[str, Skip] = {}
        torn: dict[str, set[str]] = {}
        with Reader(store) as reader:
            paths = set(filter(covers, changed_paths(reader, before, after)))
            rules = DatabaseRules(self._project.root, reader, self._today, before)
            worktrees = other_worktrees(self._project.root, paths)
            versions = [Listing(reader, each) for each in (before, after, current)]
            for path in paths:
                database = rules.database_of(path)
                why = rules.why_left_alone(database) if database else self._why_kept(path, before, after)
                if any(within(path, folder) for folder in worktrees):
                    why = Skip(WhySkipped.WORKTREE)
                if why:
                    left_alone[path] = why
                elif database:
                    # Its files are one thing, so it goes back only if none of them has changed since.
                    parts = databases.parts(database)
                    was, became, now = (list(map(version.file, parts)) for version in versions)
                    if now not in (was, became):
                        torn[database] = set(parts)
        held = left_alone.keys() | {part for parts in torn.values() for part in parts}
        merged = without_step(store, before, after, current, lambda path: covers(path) and path not in held)
        return merged._replace(conflicts=merged.conflicts | torn), left_alone

    def _why_kept(self, path: str, before: Manifest, after: Manifest) -> Skip | None:
        if path in KEPT_UNLESS_NAMED:
            return Skip(WhySkipped.SETTINGS)
        if why := self._today.why_unsaved(path):
            return Skip(WhySkipped.UNSAVED_NOW, why)
        # What one side did not save has not been added or deleted.
        if why := before.why_unsaved(path) or after.why_unsaved(path):
            return Skip(WhySkipped.UNSAVED_THEN, why)
        return None
