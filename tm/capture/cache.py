"""What the last scan saw, so that the next reads only what changed. Losing it costs only time."""

import marshal
import os
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from tm.capture.repository import Memory
from tm.model.ages import Ages
from tm.model.settings import Settings, values_affecting_scan
from tm.store import save_points
from tm.store.store import Store
from tm.store.writer import loose_path

_VERSION = 7


class ScanCache(NamedTuple):
    folders: dict[str, Any]
    git: Memory
    ages: Ages


def _key(settings: Settings) -> Any:
    return _VERSION, values_affecting_scan(settings)


def load(store: Store, settings: Settings) -> ScanCache:
    """Read the cache. It counts only while its save point exists, which keeps its objects from gc."""
    with suppress(OSError, EOFError, ValueError, TypeError), open(store.path("scan-cache"), "rb") as file:
        checksum, data = file.read(4), file.read()
        if zlib.crc32(data).to_bytes(4) == checksum:
            key, number, tree, newest, folders, git, ages = marshal.loads(data)
            point = save_points.get(store, number)
            if key == _key(settings) and point and point.tree == tree and _intact(store, newest):
                return ScanCache(folders, git, Ages._make(ages))
    return ScanCache({}, {}, Ages({}))


def _intact(store: Store, newest: dict[str, int]) -> bool:
    """Say whether the newest objects are whole, as a crash can cut them short. An absent one was packed."""
    for oid, size in newest.items():
        with suppress(FileNotFoundError):
            if os.stat(loose_path(store, oid)).st_size != size:
                return False
    return True


def keep(
    store: Store, settings: Settings, cache: ScanCache, number: int, tree: str, newest: dict[str, int]
) -> None:
    """Write the cache for the save point with this number and tree."""
    data = marshal.dumps((_key(settings), number, tree, newest, cache.folders, cache.git, tuple(cache.ages)))
    draft = store.path("tmp", "scan-cache")
    with suppress(OSError):  # The save point is safe already.
        with open(draft, "wb") as file:
            file.write(zlib.crc32(data).to_bytes(4))
            file.write(data)
        # Renaming over a file makes ext4 flush the new one first, which a cache does not need.
        store.distrust_cache()
        os.rename(draft, store.path("scan-cache"))
