"""What the history offers a rescue to reverse, as hunks of today's files."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise
from pathlib import PurePosixPath

from tm.changes.hunks import hunks_between, step_today, with_locks_whole
from tm.model.hunk import Hunk, HunkKind
from tm.model.plan import Skip
from tm.model.save_point import FOLDER, Manifest, SavePoint, within
from tm.project.project import Project
from tm.project.versions import Version
from tm.restore.database_rules import DatabaseRules
from tm.restore.plan import KEPT_UNLESS_NAMED, other_worktrees
from tm.search.rescue import Suspects
from tm.store import save_points
from tm.store.reader import Reader
from tm.verify.history.recognising import Tests, names_anew

_MAX_STEPS = 50
_MAX_TEST_FILES = 2000


class Changes:
    """The changes from the last good version to now that a rescue may reverse."""

    def __init__(self, project: Project, good: Version, now: SavePoint, has_report: bool) -> None:
        """Without a report, which would show a lost test, a hunk that names a test file counts as a test."""
        self.good = good
        self._project = project
        self._store = project.store
        self._before = good.manifest
        self._today = Version.of_point(project.store, now).manifest
        self._points = save_points.between(project.store, good.point, now) if good.point else []
        self._tests = Tests(project.settings)
        self._test_files = [] if has_report else self._files_holding_tests()
        self.is_test = cache(self._reversal_loses_tests)
        self._database_of: dict[str, str | None] = {}
        self._database_hunks: dict[str, Hunk | None] = {}
        self.databases_left_alone: dict[str, Skip] = {}
        self.everything = self.until(self._today)

    def _files_holding_tests(self) -> list[str]:
        with Reader(self._store) as reader:
            paths = (path for path, _ in reader.walk(self._today.tree) if self._tests.is_path(path))
            return self._tests.holding_tests(reader, self._today, islice(paths, _MAX_TEST_FILES))

    def _reversal_loses_tests(self, hunk: Hunk) -> bool:
        if self._tests.reversal_loses_tests(hunk):
            return True
        added = b"".join(hunk.present).decode(errors="replace") if hunk.kind == HunkKind.LINES else ""
        return any(names_anew(hunk, path) for path in self._test_files if PurePosixPath(path).stem in added)

    def until(self, end: Manifest) -> list[Hunk]:
        """List the reversible hunks from the last good version to `end`."""
        return self._reversible(hunks_between(self._store, self._before, end))

    def suspects(self, first_bad: Version) -> Suspects:
        clean, tangled = step_today(self._store, self._before, first_bad.manifest, self._today)
        culprit = self._reversible(clean + tangled)
        return Suspects(
            culprit, self.everything, self.is_test, lambda whole: self._parts(whole, clean), self._later_steps
        )

    def with_displaced(self, hunks: list[Hunk]) -> list[Hunk]:
        """Add the hunks for files that must go because a file that comes back needs their place."""
        back = [hunk.path for hunk in hunks if hunk.kind == HunkKind.DELETED]
        added = (hunk for hunk in self.everything if hunk.kind == HunkKind.ADDED and hunk not in hunks)
        return hunks + [h for h in added if any(within(h.path, p) or within(p, h.path) for p in back)]

    def _reversible(self, hunks: list[Hunk]) -> list[Hunk]:
        """Keep the hunks that a restore would carry out. Those of a database become one hunk."""
        touched = {path for hunk in hunks for path in (hunk.path, hunk.former_path) if path}
        worktrees = other_worktrees(self._project.root, touched)
        files, whole = [], []
        with Reader(self._store) as reader:
            rules = DatabaseRules(self._project.root, reader, self._today, self._before)
            for path in touched - self._database_of.keys():
                self._database_of[path] = database = rules.database_of(path)
                if database and database not in self._database_hunks:
                    self._database_hunks[database] = self._database_hunk(rules, database)
            for hunk in with_locks_whole(hunks):
                paths = [path for path in (hunk.path, hunk.former_path) if path]
                if any(within(path, folder) for path in paths for folder in worktrees):
                    continue
                if involved := [database for path in paths if (database := self._database_of[path])]:
                    whole += [each for database in involved if (each := self._database_hunks[database])]
                elif self._can_reverse(reader, hunk):
                    files.append(hunk)
        return files + list(dict.fromkeys(whole))

    def _can_reverse(self, reader: Reader, hunk: Hunk) -> bool:
        """Rule out settings, unsaved paths, and a rename whose old name another file has taken."""
        if hunk.path in KEPT_UNLESS_NAMED or self._today.why_unsaved(hunk.path):
            return False
        held = reader.entry(self._today.tree, hunk.former_path) if hunk.former_path else None
        return not held or held.kind == FOLDER

    def _database_hunk(self, rules: DatabaseRules, database: str) -> Hunk | None:
        """Give the hunk that makes a database what it was when things worked, if a restore would do it."""
        parts = []
        for path, now, then, mode, _ in rules.steps(database):
            if then and then != now:
                parts.append(
                    Hunk(path, HunkKind.REPLACED if now else HunkKind.DELETED, entry=then, mode=mode)
                )
            elif now and not then:
                parts.append(Hunk(path, HunkKind.ADDED))
        if not parts:
            return None
        if why := rules.why_left_alone(database):
            self.databases_left_alone[database] = why
            return None
        kind = parts[0].kind if parts[0].path == database else HunkKind.REPLACED
        return Hunk(database, kind, parts=tuple(parts))

    def _step(self, before: SavePoint, after: SavePoint) -> list[Hunk]:
        """List those of a step's hunks that later steps left alone."""
        ends = (Version.of_point(self._project.store, point).manifest for point in (before, after))
        return self._reversible(step_today(self._store, next(ends), next(ends), self._today)[0])

    def _later_steps(self) -> Iterator[list[Hunk]]:
        for after, before in islice(pairwise(reversed(self._points[1:])), _MAX_STEPS):
            yield self._step(before, after)

    def _parts(self, whole: Hunk, of_one_step: list[Hunk]) -> list[Hunk]:
        """Split a hunk into the parts that different steps changed, or give none if it cannot be split."""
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
