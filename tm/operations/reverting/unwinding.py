"""Take steps out of today's files, newest first, and find the later steps that stand in the way."""

from bisect import bisect_left

from tm.capture import databases
from tm.changes.three_way import Merged, changed_paths, merge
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
        self._peeled: dict[tuple[str, Contribution], Manifest] = {}

    def undo(self, steps: list[Contribution]) -> bool:
        """Take the steps out. Gives False at a conflict that taking out later steps does not end."""
        pending = set(steps)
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
            obstacle, paths = found
            selected = self._selector.with_its_turn(obstacle, [*self.undone, *pending])
            self.later.append(selected)
            for path in paths:
                self.conflicts.setdefault(path, []).append(selected)
            pending |= {obstacle, *selected.contributions} - self.undone
        return True

    def _in_the_way(
        self, stretch: list[Contribution], merged: Merged
    ) -> tuple[Contribution, list[str]] | None:
        """Find the oldest later step that must go, and the paths at which it conflicts.

        Later steps are peeled off, newest first. The one after which the stretch comes out cleanly is it.
        """
        names = {name for each in merged.conflicts.values() for name in each}
        later = [step for step in self._selector.later(stretch[-1], names) if step not in self.undone][::-1]
        peeled = [self.manifest]
        for step in later:
            peeled.append(self._peel(peeled[-1], step))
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
        merged = merge(store, after, current, before, lambda path: covers(path) and path not in held)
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
