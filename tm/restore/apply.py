"""Carry out a plan in the project's folder.

No link is followed, and a file is replaced or deleted only if it holds, at that moment, the bytes that
the plan saved. So a plan can be applied again after a kill, whatever was edited in between.
"""

import os
import shutil
import stat
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tm.capture import databases
from tm.capture.rules import RESTORE_PREFIX
from tm.capture.spelling import Spellings, folded
from tm.model.errors import TmError
from tm.model.files import stamp
from tm.model.plan import FileStep, Plan, Skip, WhySkipped
from tm.model.save_point import LINK, parents
from tm.restore.copy import create_file
from tm.restore.disk import NAME_TAKEN, holds, parent
from tm.store.reader import Reader

_BLOCK = 4096
_CHANGED = Skip(WhySkipped.CHANGED)


class Applier:
    def __init__(self, root: str, reader: Reader, plan: Plan) -> None:
        self._root = root
        self._reader = reader
        self._plan = plan
        self._prefix = f"{RESTORE_PREFIX}{plan.token}-"
        self._staged: dict[str, str] = {}
        self._folder_modes: dict[str, int] = {}
        self._written = {step.path for step in plan.steps if step.new} | set(plan.folders)
        self._alike = Counter(map(folded, self._written))
        self._gone: set[str] = set()
        """Files to delete whose path by now leads to the file that took their place, spelled otherwise."""
        self.failed: dict[str, Skip] = {}

    def is_current(self) -> bool:
        """Say whether every file that the plan would destroy is still as it was saved."""
        return all(holds(self._root, step.path, step.old) for step in self._plan.steps if step.old)

    def check(self) -> dict[str, int]:
        """Check objects, space and permissions, writing nothing. Gives the read-only folders to open."""
        needed = _BLOCK * len(self._plan.folders)
        for step in self._plan.steps:
            needed += len(self._reader.blob(step.new.oid)) + _BLOCK if step.new else 0
        if needed > (free := shutil.disk_usage(self._root).free):
            raise TmError(
                f"The disk is too full: {needed:,} bytes are needed, {free:,} are free. Nothing was changed.",
                "Free some space and try again.",
            )
        closed = {}
        paths = [*(step.path for step in self._plan.steps), *self._plan.folders, *self._plan.surplus]
        for folder in sorted({self._nearest_folder(path) for path in paths}):
            full = os.path.join(self._root, folder)
            if not os.access(full, os.W_OK | os.X_OK):
                status = os.lstat(full)
                if status.st_uid != os.geteuid() or status.st_mode & stat.S_IWUSR:
                    raise TmError(
                        f"{full} is not writable. Nothing was changed.", "Fix its owner or permissions."
                    )
                closed[folder] = stat.S_IMODE(status.st_mode)
        return closed

    @contextmanager
    def staging(self, closed: dict[str, int]) -> Iterator[None]:
        """Open the read-only folders, and at the end clear away whatever is staged and not yet placed."""
        for folder, mode in closed.items():
            self._set_mode(folder, mode | stat.S_IRWXU)
        try:
            self._finish_renames()  # Both are for an attempt that was killed.
            self._discard_staged()
            yield
        finally:
            self._discard_staged()
            for folder, mode in sorted((closed | self._folder_modes).items(), reverse=True):
                self._set_mode(folder, mode)

    def stage(self) -> None:
        """Write each new file whole, under a temporary name near its place. Nothing else changes."""
        for number, step in enumerate(self._plan.steps):
            if not step.new:
                continue
            name = f"{self._prefix}{number}"
            path = self._staged[step.path] = os.path.join(self._nearest_folder(step.path), name)
            data = self._reader.blob(step.new.oid)
            with parent(self._root, path) as (descriptor, _):
                if step.new.kind == LINK:
                    os.symlink(data, os.fsencode(name), dir_fd=descriptor)
                else:
                    create_file(name, data, step.mode, descriptor)
                _adopt(descriptor, name)

    def commit(self) -> None:
        """Move the staged files into place. Files are deleted last, unless they are in the way."""
        plan, surplus = self._plan, set(self._plan.surplus)
        in_databases = {part.path for parts in plan.databases.values() for part in parts}
        files = [step for step in plan.steps if step.path not in in_databases]

        def in_the_way(path: str) -> bool:
            return folded(path) in self._alike or any(
                f in surplus and folded(f) in self._alike for f in parents(path)
            )

        disk = Spellings(self._root)
        displaced = (step.path for step in plan.steps if not step.new and in_the_way(step.path))
        self._gone = {path for path in displaced if disk.of(path) != path}
        removals = [step for step in files if not step.new and step.path not in self._gone]
        early = [
            database
            for database, parts in plan.databases.items()
            if in_the_way(database) and not any(part.new for part in parts)
        ]
        self._change_databases(early)
        self._remove([s for s in removals if in_the_way(s.path)], list(filter(in_the_way, plan.surplus)))
        self._folder_modes = plan.folders
        respelled = self._respelled()
        for path in sorted(plan.folders):
            with self._noting_failure(path):
                self._make_folder(path, path in respelled)
        for step in files:
            if step.new:
                with self._noting_failure(step.path):
                    self._place(step)
        self._change_databases([database for database in plan.databases if database not in early])
        self._remove(
            [s for s in removals if not in_the_way(s.path)], [f for f in plan.surplus if not in_the_way(f)]
        )

    def done(self) -> list[FileStep]:
        """List the steps that have not failed."""
        failed = set(self.failed)
        for database in failed & self._plan.databases.keys():
            failed.update(databases.parts(database))
        return [step for step in self._plan.steps if step.path not in failed]

    def _change_databases(self, chosen: list[str]) -> None:
        for database in chosen:
            with self._noting_failure(database):
                if why := self._change_database(*self._plan.databases[database]):
                    self.failed[database] = Skip(why)

    def _change_database(self, main: FileStep, *sides: FileStep) -> WhySkipped | None:
        """Change all the parts of a database, or give the reason for changing none.

        The old side files go first and the new ones come last. So wherever a kill falls, SQLite never
        finds a side file beside a main file that it does not belong to.
        """
        parts = [main, *sides]
        stamps = [stamp(f"{self._root}/{part.path}") for part in parts]
        pending = [part for part in parts if self._is_pending(part)]
        if not pending:
            return None
        is_expected = all(self._is_expected(part, is_side=part is not main) for part in pending)
        with databases.exclusive(f"{self._root}/{main.path}") as is_ours:
            if not is_ours:
                return WhySkipped.DATABASE_OPEN
            if not is_expected or stamps != [stamp(f"{self._root}/{part.path}") for part in parts]:
                return WhySkipped.CHANGED
            for part in reversed(pending):
                if part is not main or not part.new:
                    with suppress(FileNotFoundError), parent(self._root, part.path) as (folder, name):
                        os.unlink(name, dir_fd=folder)
            for part in pending:
                if part.new:
                    self._move_in(part.path)
        return None

    def _is_pending(self, part: FileStep) -> bool:
        """Say whether a part of a database still differs from what the plan makes of it."""
        if part.path in self._gone:
            return False
        if not part.new and part.path in self._plan.folders and os.path.isdir(f"{self._root}/{part.path}"):
            return False
        only_permissions = part.old == part.new and part.path in self._staged
        return only_permissions or not holds(self._root, part.path, part.new)

    def _is_expected(self, part: FileStep, *, is_side: bool) -> bool:
        """Say whether a part of a database can be replaced without losing anything."""
        if part.new and part.path not in self._staged:
            return False  # It was to stay as it is, and has not.
        if holds(self._root, part.path, part.old):
            return True
        full = f"{self._root}/{part.path}"
        return is_side and (holds(self._root, part.path, None) or databases.holds_no_rows(full))

    def _discard_staged(self) -> None:
        for folder in {"", *(folder for step in self._plan.steps for folder in parents(step.path))}:
            with suppress(OSError), parent(self._root, os.path.join(folder, ".")) as (descriptor, _):
                for name in os.listdir(descriptor):
                    if name.startswith(self._prefix):
                        os.unlink(name, dir_fd=descriptor)

    def _make_folder(self, path: str, respell: bool) -> None:
        """Make a folder. With `respell`, one that is there under another spelling is renamed."""
        with parent(self._root, path) as (holder, name):
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=holder)
                _adopt(holder, name)
                return
            if not respell or not stat.S_ISDIR(os.lstat(name, dir_fd=holder).st_mode):
                return
            if name in (names := os.listdir(holder)):
                return
            old = next((each for each in names if folded(each) == folded(name)), name)
            os.rename(old, name, src_dir_fd=holder, dst_dir_fd=holder)
            if name not in os.listdir(holder):  # Linux skips a rename between two spellings of one name.
                os.rename(old, self._detour(path), src_dir_fd=holder, dst_dir_fd=holder)
                os.rename(self._detour(path), name, src_dir_fd=holder, dst_dir_fd=holder)

    def _detour(self, path: str) -> str:
        """Give the name that a folder has for a moment on the way from one spelling to another."""
        return f"{RESTORE_PREFIX}folder-{self._plan.token}-{zlib.crc32(os.fsencode(path)):08x}"

    def _finish_renames(self) -> None:
        for path in self._respelled():
            with suppress(OSError), parent(self._root, path) as (holder, name):
                os.rename(self._detour(path), name, src_dir_fd=holder, dst_dir_fd=holder)

    def _respelled(self) -> set[str]:
        """List the folders to make that, on some file systems, are there already under another spelling."""
        leaving = set(map(folded, self._plan.surplus))
        return {path for path in self._plan.folders if folded(path) in leaving}

    def _place(self, step: FileStep) -> None:
        if not holds(self._root, step.path, step.old):
            if self._alike[folded(step.path)] > 1 and Spellings(self._root).of(step.path) not in (
                step.path,
                None,
            ):
                self.failed[step.path] = NAME_TAKEN
            elif not holds(self._root, step.path, step.new):
                self.failed[step.path] = _CHANGED
            return
        self._move_in(step.path)

    def _move_in(self, path: str) -> None:
        with (
            parent(self._root, self._staged[path]) as (source, staged),
            parent(self._root, path) as (folder, name),
        ):
            os.rename(staged, name, src_dir_fd=source, dst_dir_fd=folder)

    def _remove(self, steps: list[FileStep], folders: list[str]) -> None:
        for step in steps:
            with self._noting_failure(step.path):
                if holds(self._root, step.path, step.old):
                    with parent(self._root, step.path) as (folder, name):
                        os.unlink(name, dir_fd=folder)
                elif step.path not in self._plan.folders and not holds(self._root, step.path, None):
                    self.failed[step.path] = _CHANGED
        for path in sorted(folders, reverse=True):
            with suppress(OSError), parent(self._root, path) as (folder, name):
                os.rmdir(name, dir_fd=folder)

    def _nearest_folder(self, path: str) -> str:
        """Give the deepest real folder above a path that is there now and will stay."""
        nearest = ""
        for folder in parents(path):
            full = os.path.join(self._root, folder)
            if os.path.islink(full) or not os.path.isdir(full):
                break
            nearest = folder
        return nearest

    def _set_mode(self, folder: str, mode: int) -> None:
        with suppress(OSError), parent(self._root, os.path.join(folder, ".")) as (descriptor, _):
            os.fchmod(descriptor, mode | os.fstat(descriptor).st_mode & (stat.S_ISGID | stat.S_ISVTX))

    @contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failed[path] = Skip(WhySkipped.REFUSED, detail=error.strerror or "")


def _adopt(folder: int, name: str) -> None:
    """When run as root, give a new file to the owner of its folder."""
    if os.geteuid() == 0:
        owner = os.fstat(folder)
        with suppress(OSError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
