"""`tm gc`: keep a store within its size and age budget."""

import time
from bisect import bisect_left
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tm.config import preferences
from tm.model.errors import TmError
from tm.model.files import size_of
from tm.model.save_point import SavePoint
from tm.operations.upkeep import retention
from tm.project.project import Project
from tm.store import audit, packing, runs, save_points, sessions
from tm.store.locks import BusyError
from tm.store.store import Store
from tm.verify.reuse import setups
from tm.verify.world import downloads
from tm_sandbox import folders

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
    """Another command was using the store, so nothing was deleted."""


def gc(project: Project, *, dry_run: bool = False, wait: float = 10) -> Collected:
    """Thin and pack the store. The project must be opened with `lock_against_gc=False`."""
    store, chosen = project.store, preferences.load(project.home.path)
    budget, oldest = int(chosen.max_size_mb * 2**20), time.time() - chosen.max_age_days * _DAY
    with store.lock("gc"):
        if not dry_run and packing.mend_indexes(store):
            raise TmError("A pack in the store is damaged, so nothing was deleted.", "tm fsck --repair")
        before, files = size_of(store.folder), packing.object_files(store)
        points = save_points.newest_first(store, proposed=True)
        spare, dropped = retention.spare(project, points, oldest)

        def keeping(dropped: int) -> list[SavePoint]:
            gone = {point.number for point in spare[:dropped]}
            return [point for point in points if point.number not in gone]

        def fewest_to_drop(least: int) -> int:
            counts = range(least, len(spare))
            return least + bisect_left(
                counts, True, key=lambda n: packing.disk_usage(store, keeping(n)) <= room
            )

        # Where what must stay is over the budget by itself, dropping cheap history would gain nothing.
        unavoidable = packing.disk_usage(store, keeping(len(spare))) if before > budget else 0
        room = max(budget - size_of(store.path("tm.db")), unavoidable * 1.1 if unavoidable > budget else 0)
        if dry_run:
            dropped = fewest_to_drop(dropped) if before > budget else dropped
            after = min(before, packing.disk_usage(store, keeping(dropped)) + before - size_of(store.git_dir))
            return Collected(
                [p.id for p in spare[:dropped]], len(points) - dropped, before, after, budget, True
            )

        made = packing.pack(store, keeping(dropped))
        while dropped < len(spare) and packing.disk_usage(store, keeping(dropped)) > room:
            dropped = fewest_to_drop(dropped + 1)
            files |= {path: path.stat().st_ino for path in made}
            made = packing.pack(store, keeping(dropped))

        with ExitStack() as alone:
            try:
                alone.enter_context(store.lock("use", wait=wait))
            except BusyError:
                packing.delete({path: path.stat().st_ino for path in made if path not in files})
                return Collected([], len(points), before, size_of(store.folder), budget, False, deferred=True)
            with store.lock("save"):
                protected = retention.protected(project)
                removed = [point for point in spare[:dropped] if point.number not in protected]
                accounted = {point.number for point in (*keeping(dropped), *removed)}
                since = [
                    p for p in save_points.newest_first(store, proposed=True) if p.number not in accounted
                ]
                made += packing.pack(store, since, having=keeping(dropped)[:1])
                for session in sessions.newest_first(store)[int(chosen.keep_sessions) :]:
                    sessions.delete(store, session.number)
                _forget(store, removed, oldest)
                packing.delete({path: inode for path, inode in files.items() if path not in made})
                for leftover in Path(store.path("tmp")).iterdir():
                    folders.remove(leftover)
            _trim_caches(store, budget, oldest)
    return Collected(
        [p.id for p in removed], len(points) - len(removed), before, size_of(store.folder), budget, False
    )


def _forget(store: Store, removed: list[SavePoint], oldest: float) -> None:
    with store.db.transaction():
        save_points.delete(store, removed)
        runs.forget_unused(store, oldest)
        if removed:
            audit.record(store, "gc", f"removed {len(removed)} save points")
    store.db.erase_deleted_rows()


def _trim_caches(store: Store, budget: int, oldest: float) -> None:
    excess = size_of(store.folder) - budget
    for name in _CACHES:
        for path in sorted(Path(store.path(name)).glob("*"), key=lambda path: path.lstat().st_mtime):
            if excess > 0 or (name != downloads.FOLDER and path.lstat().st_mtime < oldest):
                excess -= size_of(path)
                # Renamed first, so that a kill cannot leave half a cache that passes for a whole one.
                folders.remove(path.rename(store.temporary()))
