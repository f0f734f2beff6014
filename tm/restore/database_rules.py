"""Decide which databases a restore may change. Each is changed whole or not at all."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from tm.capture import databases
from tm.capture.tracked import Tracked
from tm.model.errors import DamagedError
from tm.model.plan import FileStep, Plan, Skip, WhySkipped
from tm.model.reasons import Why
from tm.model.save_point import LINK, Manifest
from tm.store.listing import Listing
from tm.store.reader import Reader


class DatabaseRules:
    """The rules for going from `present`, which is the folder as just saved, to `target`."""

    def __init__(self, root: str, reader: Reader, present: Manifest, target: Manifest) -> None:
        self._root = root
        self._reader = reader
        self._present = present
        self._target = target
        self._now = Listing(reader, present)
        self._then = Listing(reader, target)
        self._tracked = Tracked(root)

    def database_of(self, path: str) -> str | None:
        """Give the database that a path is a part of, on disk or in either version."""
        main = databases.main_file(path)
        if main != path and self._is_database(main):
            # A file such as `trip-journal` can be a database in its own right.
            return path if any(map(databases.is_main, self._headers(path))) else main
        return path if self._is_database(path) else None

    def steps(self, database: str) -> list[FileStep]:
        """Give a step for each part of a database, whether it changes or not."""
        steps = []
        for part in databases.parts(database):
            new = self._then.file(part)
            mode = self._target.mode(part, new.kind) if new else 0
            steps.append(FileStep(part, self._now.file(part), new, mode))
        return steps

    def why_left_alone(self, database: str, *, named: bool = False, undoing: bool = False) -> Skip | None:
        """Give the reason why a database must not be changed, if there is one.

        `undoing` means that the last restore changed it, having first made sure that it was saved whole.
        """
        for part in databases.parts(database):
            if self._is_unsaved_now(database, part):
                why = self._present.why_unsaved(part)
                return Skip(WhySkipped.DATABASE_UNSAVED_NOW, why, os.path.basename(part))
        for part in () if undoing else databases.parts(database):
            why = self._target.why_unsaved(part)
            if why and why.code != Why.NO_ROWS and not part.endswith("-shm") and not self._then.file(part):
                return Skip(WhySkipped.DATABASE_UNSAVED_THEN, why, os.path.basename(part))
        if not (named or undoing or self._is_tracked(database)):
            return Skip(WhySkipped.DATABASE_UNTRACKED)
        if databases.is_open(f"{self._root}/{database}", self._open_files):
            return Skip(WhySkipped.DATABASE_OPEN)
        return None

    def add_to(
        self, plan: Plan, changed: Iterable[FileStep], named: Collection[str], undoing: Collection[str] = ()
    ) -> list[FileStep]:
        """Put the databases among some changes into a plan, or spare them. Gives the other changes."""
        others: list[FileStep] = []
        found: dict[str, list[FileStep]] = {}
        for step in changed:
            if database := self.database_of(step.path):
                found.setdefault(database, []).append(step)
            else:
                others.append(step)
        for database, steps in found.items():
            parts = databases.parts(database)
            is_named, is_undone = (any(part in paths for part in parts) for paths in (named, undoing))
            if why := self.why_left_alone(database, named=is_named, undoing=is_undone):
                plan.spared[database] = why
            else:
                plan.databases[database] = self.steps(database)
                plan.steps.extend(steps)
        return others

    @cached_property
    def _open_files(self) -> set[str]:
        return databases.open_files()

    def _is_tracked(self, database: str) -> bool:
        """Say whether git tracks a database, or did in the target and it has been removed since."""
        if database in self._tracked:
            return True
        is_gone = not any(os.path.lexists(f"{self._root}/{part}") for part in databases.parts(database))
        return is_gone and self._tracked.in_commit(self._target.git.head, database)

    def _is_unsaved_now(self, database: str, part: str) -> bool:
        """Say whether a part holds something that no save point could bring back."""
        full = f"{self._root}/{part}"
        if self._now.file(part) or self._now.is_folder(part) or not os.path.lexists(full):
            return False
        return part == database or not databases.holds_no_rows(full)

    def _is_database(self, path: str) -> bool:
        main, *sides = databases.parts(path)
        return any(map(databases.is_main, self._headers(main))) or any(
            databases.is_side(side, header) for side in sides for header in self._headers(side)
        )

    def _headers(self, path: str) -> Iterable[bytes | None]:
        """Yield the start of a file as it is on disk, and then as each version has it."""
        yield databases.read_header(f"{self._root}/{path}")
        for entry in {self._now.file(path), self._then.file(path)}:
            if entry and entry.kind != LINK:
                with suppress(DamagedError):  # That is reported if the bytes turn out to be needed.
                    yield self._reader.blob(entry.oid)
