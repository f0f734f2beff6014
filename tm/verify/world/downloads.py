"""A project's download caches: the only thing that one run from scratch hands to the next."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tm.stacks import profiles
from tm.store.locks import BusyError
from tm.store.store import Store
from tm_sandbox import folders

FOLDER = "downloads"


@contextmanager
def in_use(store: Store) -> Iterator[None]:
    """Hold the caches during a setup. Once none runs, remove the environments and builds left there."""
    _discard_installed(store)  # In case a killed tm left some.
    try:
        with store.lock(FOLDER, shared=True):
            yield
    finally:
        _discard_installed(store)


def _discard_installed(store: Store) -> None:
    with suppress(BusyError), store.lock(FOLDER, wait=0):
        for cache in profiles.caches():
            folder = Path(store.path(FOLDER, cache.path))
            for found in [path for pattern in cache.discard for path in folder.glob(pattern)]:
                if Path(os.path.realpath(found.parent)).is_relative_to(folder):
                    folders.remove(found)
