"""Add to a restore's plan the named paths that only a backup holds.

What such a step overwrites is put among the backups first, so that `tm undo` can bring it back.
"""

import os
import time
from contextlib import ExitStack
from typing import NamedTuple

from tm.capture import databases
from tm.model.backup import Backup, Moment, WhyNoBackup
from tm.model.plan import FileStep, Plan, Skip, WhySkipped
from tm.model.save_point import FOLDER, Entry, Manifest, parents, within
from tm.model.text import listed, when
from tm.project.backing_up import keep_file
from tm.project.project import Project
from tm.restore.disk import holds
from tm.store import backups, journal
from tm.store.backups import Backups
from tm.store.listing import is_saved
from tm.store.reader import Reader
from tm.store.store import Store

_NOT_SAVED_WHOLE = (WhySkipped.DATABASE_UNSAVED_NOW, WhySkipped.DATABASE_UNSAVED_THEN)


class ReaderWithBackups(Reader):
    """Reads the backups too. Only a restore into the project's own folder may use it."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._cleanup = ExitStack()
        self.backups: Backups | None = None

    def open_backups(self) -> Backups | None:
        """Make the backups readable, if there are any. Until it is closed, none is trimmed."""
        if not self.backups and backups.exist(self.store):
            self._cleanup.enter_context(self.store.lock("backups"))
            self.backups = self._cleanup.enter_context(Backups(self.store))
        return self.backups

    def blob(self, oid: str) -> bytes:
        data = self.backups.read(oid) if self.backups else None
        return super().blob(oid) if data is None else data

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self.close()


class BackedUp(NamedTuple):
    """What backups contribute to a restore."""

    paths: set[str]
    """The paths that a backup answers for, even where they need no change."""
    notes: list[str]


class FromBackups:
    def __init__(
        self, project: Project, reader: ReaderWithBackups, present: Manifest, target: Manifest, plan: Plan
    ) -> None:
        self._root = project.root
        self._reader = reader
        self._present = present
        self._target = target
        self._plan = plan
        self._last = journal.last(project.store)
        self._result = BackedUp(set(), [])

    def add_named(self, paths: list[str], moment: Moment) -> BackedUp:
        """Plan to restore named paths as they were at that moment. The project's root names nothing."""
        if not any(paths) or not (kept := self._reader.open_backups()):
            return self._result
        by_time: dict[float, list[str]] = {}
        for named in filter(None, paths):
            main = databases.main_file(named)
            of_main = kept.histories(main).get(main, [])
            named = main if any(backup.is_database for backup in of_main) else named
            for path, history in kept.histories(named).items():
                if backup := self._choose(path, named, history, moment):
                    self._result.paths.add(named)
                    if self._add(kept, backup, named):
                        by_time.setdefault(backup.time, []).append(path)
        for moment_of_backup, some in by_time.items():
            self._result.notes.append(f"From the backup of {when(moment_of_backup)}: {listed(some)}.")
        return self._result

    def add_undoing(self) -> BackedUp:
        """Plan to put back what the last restore overwrote with backups."""
        steps = [step for step in self._last.changed.values() if step.from_backup] if self._last else []
        if not steps or not (kept := self._reader.open_backups()):
            return self._result
        wanted: dict[str, dict[str, Backup | None]] = {}
        for step in steps:
            backup = kept.displaced(step.path, step.old.oid) if step.old else None
            main = databases.main_file(step.path)
            whole = main if self._last and main in self._last.changed else step.path
            if step.old and not backup:
                self._plan.spared[whole] = Skip(WhySkipped.NO_BACKUP, detail="it has been removed")
            wanted.setdefault(whole, {})[step.path] = backup
        for path, parts in wanted.items():
            self._result.paths.add(path)
            if (why := self._plan.spared.get(path)) and why.code == WhySkipped.NO_BACKUP:
                continue
            is_database = any(part and part.is_database for part in parts.values())
            self._replace(kept, path, parts, is_database=is_database)
        return self._result

    def _choose(self, path: str, named: str, history: list[Backup], moment: Moment) -> Backup | None:
        """Pick the state to go back to, unless the save point itself answers for the path."""
        spared = self._plan.spared.get(path)
        if not (spared and spared.code in _NOT_SAVED_WHOLE):
            deleted_by_plan = is_saved(self._reader, self._present, path) and not self._target.why_unsaved(
                path
            )
            if is_saved(self._reader, self._target, path) or deleted_by_plan:
                return None
        # Naming a folder of source must not roll back the ignored files that lie among it.
        is_asked = path == named or any(side.why_unsaved(named) for side in (self._present, self._target))
        if not is_asked and os.path.lexists(f"{self._root}/{path}"):
            return None
        earlier = [backup for backup in history if backup.time <= moment.time]
        meanwhile = [each for each in history if each.commit == moment.commit and each.time > moment.time]
        usable = [each for each in meanwhile if each.why_not != WhyNoBackup.ABSENT and not each.after_loss]
        if usable:
            return self._newest_that_differs(usable)
        if earlier and earlier[-1].why_not != WhyNoBackup.ABSENT:
            return earlier[-1]
        existed = [each for each in (*earlier, *meanwhile) if each.oid]
        return existed[-1] if existed and path == named else None

    def _newest_that_differs(self, states: list[Backup]) -> Backup:
        """Several turns can begin at one save point. The newest backup may be of the damage itself."""
        written = self._last.changed.get(states[0].path) if self._last else None
        for backup in reversed(states):
            entry = Entry(backup.kind, backup.oid)
            just_restored = written is not None and written.new == entry
            if just_restored or not backup.oid or not holds(self._root, backup.path, entry):
                return backup
        return states[-1]

    def _add(self, kept: Backups, backup: Backup, named: str) -> bool:
        """Plan one path, or spare it. Says whether it will be written."""
        path, full = backup.path, f"{self._root}/{backup.path}"
        if backup.why_not:
            if path == named or not os.path.lexists(full):
                detail = WhyNoBackup(backup.why_not).in_words
                self._plan.spared[path] = Skip(WhySkipped.NO_BACKUP, detail=detail)
            return False
        self._result.paths.add(path)
        sides = databases.parts(path)[1:] if backup.is_database else []
        if holds(self._root, path, Entry(backup.kind, backup.oid)) and not any(map(self._holds_rows, sides)):
            self._take_out_of_plan([path, *sides])
            return False
        if backup.is_database and path != named:
            self._plan.spared[path] = Skip(WhySkipped.DATABASE_UNTRACKED)
            return False
        return self._replace(kept, path, {path: backup}, is_database=backup.is_database)

    def _replace(
        self, kept: Backups, path: str, wanted: dict[str, Backup | None], *, is_database: bool
    ) -> bool:
        """Plan to make a file, or all the parts of a database, what `wanted` says. Says whether it can."""
        full = f"{self._root}/{path}"
        is_database = is_database or databases.is_main(databases.read_header(full))
        parts = databases.parts(path) if is_database else list(wanted)
        self._take_out_of_plan(parts)
        if why := self._obstacle(path, is_database=is_database):
            self._plan.spared[path] = Skip(why)
            return False
        is_secret = any(backup and backup.is_secret for backup in wanted.values())
        template = Backup("", time.time(), "", is_secret=is_secret, is_database=is_database)
        steps = []
        try:
            for part in parts:
                exists = os.path.lexists(f"{self._root}/{part}") if part == path else self._holds_rows(part)
                old = self._displace(kept, template._replace(path=part)) if exists else None
                new = wanted.get(part)
                entry = Entry(new.kind, new.oid) if new else None
                steps.append(FileStep(part, old, entry, new.mode if new else 0, from_backup=True))
        except OSError:
            self._plan.spared[path] = Skip(WhySkipped.NO_BACKUP_NOW)
            return False
        self._plan.steps.extend(step for step in steps if step.old or step.new)
        if is_database:
            self._plan.databases[path] = steps
        self._plan_folders(kept, path, will_exist=bool(wanted.get(path)))
        return True

    def _obstacle(self, path: str, *, is_database: bool) -> WhySkipped | None:
        full = f"{self._root}/{path}"
        for folder in (f"{self._root}/{parent}" for parent in parents(path)):
            if os.path.islink(folder) or (os.path.lexists(folder) and not os.path.isdir(folder)):
                return WhySkipped.PARENT_BLOCKED
        if any(step.new and within(path, step.path) for step in self._plan.steps if not step.from_backup):
            return WhySkipped.PARENT_BLOCKED
        if os.path.lexists(full) and not (os.path.islink(full) or os.path.isfile(full)):
            return WhySkipped.FOLDER_IN_THE_WAY
        if is_database and databases.is_open(full, databases.open_files()):
            return WhySkipped.DATABASE_OPEN
        return None

    def _holds_rows(self, side: str) -> bool:
        full = f"{self._root}/{side}"
        return os.path.lexists(full) and not databases.holds_no_rows(full)

    def _displace(self, kept: Backups, present: Backup) -> Entry:
        with kept.transaction():
            kind, oid, mode = keep_file(kept, f"{self._root}/{present.path}")
            kept.add(present._replace(kind=kind, oid=oid, mode=mode), displaced=True)
        return Entry(kind, oid)

    def _take_out_of_plan(self, parts: list[str]) -> None:
        plan = self._plan
        plan.databases.pop(parts[0], None)
        for part in parts:
            plan.spared.pop(part, None)
        if any(
            is_saved(self._reader, side, part) for side in (self._present, self._target) for part in parts
        ):
            plan.steps[:] = [step for step in plan.steps if step.path not in parts]

    def _plan_folders(self, kept: Backups, path: str, *, will_exist: bool) -> None:
        """Make the folders that a file needs, or remove those that were made for it."""
        plan = self._plan
        for folder in parents(path):
            if not will_exist:
                if folder not in plan.surplus and kept.displaced(folder, ""):
                    plan.surplus.append(folder)
            elif folder in plan.surplus:
                plan.surplus.remove(folder)
            elif folder not in plan.folders and not os.path.isdir(f"{self._root}/{folder}"):
                plan.folders[folder] = self._present.usual_modes[FOLDER]
                kept.add(
                    Backup(folder, time.time(), ""), displaced=True
                )  # It displaces nothing, as undo sees.
