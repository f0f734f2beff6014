"""`tm gc`: keep a store within its size and age budget.

Packing is the long part, and holds up nobody. The save lock, which hooks wait for, is held only to delete
rows and to rename folders.
"""

import os
import time
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tm.config import preferences
from tm.model.errors import DamagedDatabaseError, DiskFullError, TmError
from tm.model.files import size_of
from tm.model.logs import Logger
from tm.model.save_point import SavePoint
from tm.operations.upkeep import retention
from tm.operations.upkeep.worktrees import drop_removed_worktrees
from tm.project import backing_up
from tm.project.project import Project
from tm.store import audit, backups, packing, reserve, runs, save_points, sessions, trash
from tm.store.home import Home
from tm.store.locks import BusyError, locked
from tm.verify.reuse import setups
from tm.verify.world import downloads
from tm_sandbox import folders

log = Logger(__name__)
_DAY = 86400
_CACHES = (setups.FOLDER, downloads.FOLDER, "logs")
"""The folders that gc empties, in this order, before it drops any save point."""


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    kept: int
    bytes_before: int
    bytes_after: int
    budget_bytes: int
    dry_run: bool
    deferred: bool = False
    """Another command was using the store, so no save point was deleted."""
    packed: bool = True
    """False if the disk had no room for a new pack, so that only whole files could be deleted."""
    removed_worktrees: list[str] = field(default_factory=list)
    """Worktrees that are gone, and whose history has now gone too."""


@contextmanager
def room_to_work(root: str, environ: Mapping[str, str]) -> Iterator[None]:
    """On a full disk, free what needs no database, and lend the reserve. Open the project inside this."""
    home = Home(environ)
    with reserve.lent(home):
        if home.has_store(root) and reserve.is_low(home):
            _delete_caches(Path(home.store_folder(root)))
        yield


def _delete_caches(store: Path) -> None:
    """Delete a store's caches, logs and temporary files, unless it is in use."""
    with suppress(BusyError, OSError), ExitStack() as stack:
        for name in ("gc", "use", "save", "backups"):
            stack.enter_context(locked(str(store / "locks" / name), wait=0))
        inside = (path for name in (*_CACHES, "tmp") for path in store.glob(f"{name}/*"))
        for path in (*store.glob(f"{trash.PREFIX}*"), *store.glob("scan-cache"), *inside):
            # A cache that is half deleted must not be found under its own name.
            folders.remove(path.rename(store / f"{trash.PREFIX}{os.urandom(6).hex()}"))


def gc(project: Project, *, dry_run: bool = False, wait: float = 10) -> Collected:
    """Thin and pack the store. The project must be opened with `lock_against_gc=False`."""
    with project.store.lock("gc"):
        collection = _Collection(project, wait, dry_run=dry_run)
        if dry_run:
            return collection.preview()
        try:
            result = collection.run()
        finally:
            trash.empty(project.store)
        reserve.keep(project.home)
        return replace(result, bytes_after=size_of(project.store.folder))


class _Collection:
    def __init__(self, project: Project, wait: float, *, dry_run: bool) -> None:
        self._project = project
        self._store = store = project.store
        self._wait = wait
        self._chosen = preferences.load(project.home.path)
        self._budget = int(self._chosen.max_size_mb * 2**20)
        self._oldest = time.time() - self._chosen.max_age_days * _DAY
        self._worktrees = drop_removed_worktrees(project, self._budget, self._oldest, dry_run=dry_run)
        self._before = size_of(store.folder)
        self._points = save_points.newest_first(store, proposed=True)
        self._spare, self._dropped = retention.spare(project, self._points, self._oldest)
        """The save points that may go, least valuable first, and how many of them are to."""
        self._made: list[Path] = []

    def preview(self) -> Collected:
        if self._before > self._budget:
            self._dropped = self._fewest_to_drop(self._dropped, self._room())
        others = self._before - size_of(self._store.git_dir)
        after = min(self._before, packing.disk_usage(self._store, self._keeping()) + others)
        return replace(self._result(self._spare[: self._dropped]), bytes_after=after, dry_run=True)

    def run(self) -> Collected:
        store = self._store
        trash.empty(store)
        if packing.mend_indexes(store):
            raise TmError("A pack in the store is damaged, so nothing was deleted.", "tm fsck --repair")
        had = packing.pack_files(store)
        try:
            with suppress(DamagedDatabaseError), store.lock("backups", wait=self._wait):
                backing_up.trim(self._project, backing_up.budget(self._project), older_than=self._oldest)
            try:
                removed = self._replace_objects(self._pack())
            except DiskFullError:
                return self._without_room()
        except BusyError:
            # A pack that a save has written meanwhile is not among those made here, and must stay.
            trash.move_in(store, *(set(self._made) - had))
            return replace(self._result([]), deferred=True)
        return self._result(removed)

    def _result(self, removed: list[SavePoint]) -> Collected:
        ids = [point.id for point in removed]
        return Collected(
            ids,
            len(self._points) - len(ids),
            self._before,
            self._before,
            self._budget,
            dry_run=False,
            removed_worktrees=self._worktrees,
        )

    def _keeping(self, dropped: int | None = None) -> list[SavePoint]:
        gone = {point.number for point in self._spare[: self._dropped if dropped is None else dropped]}
        return [point for point in self._points if point.number not in gone]

    def _room(self) -> float:
        """Give the bytes that save points may take."""
        store = self._store
        room = self._budget - size_of(store.path("tm.db")) - backups.size(store)
        if self._before <= self._budget:
            return room
        # Where what must stay is over the budget by itself, dropping cheap history would gain nothing.
        unavoidable = packing.disk_usage(store, self._keeping(len(self._spare)))
        return unavoidable * 1.1 if unavoidable > room else room

    def _fewest_to_drop(self, least: int, room: float) -> int:
        def fits(dropped: int) -> bool:
            return packing.disk_usage(self._store, self._keeping(dropped)) <= room

        return least + bisect_left(range(least, len(self._spare)), True, key=fits)

    def _pack(self) -> list[Path]:
        """Pack what is to be kept. Only a pack shows how much that takes, so more may have to go."""
        room = self._room()
        while True:
            files = packing.pack(self._store, self._keeping())
            self._made += files
            if self._dropped == len(self._spare) or packing.disk_usage(self._store, self._keeping()) <= room:
                return files
            self._dropped = self._fewest_to_drop(self._dropped + 1, room)

    def _replace_objects(self, files: list[Path]) -> list[SavePoint]:
        """Let the new pack take the place of all other objects, and give the save points that went."""
        store, packed = self._store, self._keeping()

        def pack_the_rest() -> list[SavePoint]:
            """Pack what has been saved or protected meanwhile, and give what is still to go."""
            going = self._going()
            settled = {point.number for point in (*packed, *going)}
            if rest := [p for p in save_points.newest_first(store, proposed=True) if p.number not in settled]:
                files.extend(packing.pack(store, rest, having=packed[:1]))
                packed[:0] = rest
            return going

        with store.lock("use", wait=self._wait):
            pack_the_rest()  # So that little or nothing is left to do under the lock.
            with store.lock("save"):
                started = time.monotonic()
                self._forget(removed := pack_the_rest())
                packing.retire_all_but(store, files)
                self._retire_temporary_files()
                log.debug("gc held the save lock for %.3f s", time.monotonic() - started)
            self._retire_caches(size_of(store.folder) - trash.size(store) - self._budget)
        self._forget_old_records()
        return removed

    def _without_room(self) -> Collected:
        """Free what can be freed on a full disk: every cache, and what needs no new pack."""
        store = self._store
        with store.lock("use", wait=self._wait):
            self._retire_caches(float("inf"))
            trash.empty(store)
            if self._before > self._budget:
                self._dropped = self._fewest_to_drop(self._dropped, self._room())
            with store.lock("save"):
                self._retire_temporary_files()
                trash.empty(store)
                self._forget(removed := self._going())
                packing.delete_unneeded(store, save_points.newest_first(store, proposed=True))
        self._forget_old_records()
        return replace(self._result(removed), packed=False)

    def _going(self) -> list[SavePoint]:
        if not self._dropped:
            return []
        protected = retention.protected(self._project)
        return [point for point in self._spare[: self._dropped] if point.number not in protected]

    def _forget(self, removed: list[SavePoint]) -> None:
        if removed:
            with self._store.db.transaction():
                save_points.delete(self._store, removed)
                audit.record(self._store, "gc", f"removed {len(removed)} save points")

    def _forget_old_records(self) -> None:
        store = self._store
        for session in sessions.newest_first(store)[int(self._chosen.keep_sessions) :]:
            sessions.delete(store, session.number)
        runs.forget_unused(store, self._oldest)
        store.db.erase_deleted_rows()

    def _retire_temporary_files(self) -> None:
        """Take away what killed processes left. A backup that is being made has files there too."""
        with suppress(BusyError), self._store.lock("backups", wait=0):
            trash.move_in(self._store, *Path(self._store.path("tmp")).iterdir())

    def _retire_caches(self, excess: float) -> None:
        """Take away caches and logs that are too old, and then the oldest until `excess` bytes have gone."""
        if reserve.is_low(self._project.home):
            excess = float("inf")
        for name in _CACHES:
            for path in sorted(
                Path(self._store.path(name)).glob("*"), key=lambda path: path.lstat().st_mtime
            ):
                if excess > 0 or (name != downloads.FOLDER and path.lstat().st_mtime < self._oldest):
                    excess -= size_of(path)
                    trash.move_in(self._store, path)
