"""Carry out a plan in the project's folder.

No link is followed, and a file is replaced or deleted only if it holds, at that moment, the bytes that
the plan saved. So a plan can be applied again after a kill, whatever was edited in between.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tm.capture.rules import RESTORE_PREFIX
from tm.model.errors import TmError
from tm.model.plan import FileStep, Plan
from tm.model.save_point import LINK, parents
from tm.restore.copy import create_file
from tm.restore.disk import holds, parent
from tm.store.reader import Reader

_BLOCK = 4096
CHANGED = "left alone: it changed during the restore"


class Applier:
    def __init__(self, root: str, reader: Reader, plan: Plan) -> None:
        self._root = root
        self._reader = reader
        self._plan = plan
        self._prefix = f"{RESTORE_PREFIX}{plan.token}-"
        self._staged: dict[str, str] = {}
        self._folder_modes: dict[str, int] = {}
        self.failed: dict[str, str] = {}

    def is_current(self) -> bool:
        """Whether every file that the plan would destroy is still as it was saved."""
        return all(holds(self._root, step.path, step.old) for step in self._plan.steps if step.old)

    def check(self) -> dict[str, int]:
        """Before the first write: objects, space and permissions. Gives the read-only folders to open."""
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
            self._discard_staged()  # From an attempt that was killed.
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
        """Move the staged files into place. Deleting comes last, but for what is in their way."""
        plan, surplus = self._plan, set(self._plan.surplus)
        written = {step.path for step in plan.steps if step.new} | set(plan.folders)
        folded = {path.casefold() for path in written}
        removals = [step for step in plan.steps if not step.new]

        def in_the_way(path: str) -> bool:
            return path.casefold() in folded or any(f in written and f in surplus for f in parents(path))

        self._remove([s for s in removals if in_the_way(s.path)], list(filter(in_the_way, plan.surplus)))
        self._folder_modes = plan.folders
        for path in sorted(plan.folders):
            with (
                self._noting_failure(path),
                suppress(FileExistsError),
                parent(self._root, path) as (holder, name),
            ):
                os.mkdir(name, 0o700, dir_fd=holder)
                _adopt(holder, name)
        for step in plan.steps:
            if step.new:
                with self._noting_failure(step.path):
                    self._place(step)
        self._remove([s for s in removals if not in_the_way(s.path)], plan.surplus)

    def _discard_staged(self) -> None:
        for folder in {"", *(folder for step in self._plan.steps for folder in parents(step.path))}:
            with suppress(OSError), parent(self._root, os.path.join(folder, ".")) as (descriptor, _):
                for name in os.listdir(descriptor):
                    if name.startswith(self._prefix):
                        os.unlink(name, dir_fd=descriptor)

    def _place(self, step: FileStep) -> None:
        if not holds(self._root, step.path, step.old):
            if not holds(self._root, step.path, step.new):
                self.failed[step.path] = CHANGED
            return
        with (
            parent(self._root, self._staged[step.path]) as (source, staged),
            parent(self._root, step.path) as (folder, name),
        ):
            os.rename(staged, name, src_dir_fd=source, dst_dir_fd=folder)

    def _remove(self, steps: list[FileStep], folders: list[str]) -> None:
        for step in steps:
            with self._noting_failure(step.path):
                if holds(self._root, step.path, step.old):
                    with parent(self._root, step.path) as (folder, name):
                        os.unlink(name, dir_fd=folder)
                elif step.path not in self._plan.folders and not holds(self._root, step.path, None):
                    self.failed[step.path] = CHANGED
        for path in sorted(folders, reverse=True):
            with suppress(OSError), parent(self._root, path) as (folder, name):
                os.rmdir(name, dir_fd=folder)

    def _nearest_folder(self, path: str) -> str:
        """The deepest real folder above a path that is there now and will stay."""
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
            self.failed[path] = f"could not be changed: {error.strerror}"


def _adopt(folder: int, name: str) -> None:
    """What root restores in a user's project still belongs to that user."""
    if os.geteuid() == 0:
        owner = os.fstat(folder)
        with suppress(OSError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
