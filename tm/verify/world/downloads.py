"""A project's download caches: the only thing that one run from scratch hands to the next."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tm.stacks import profiles
from tm.store import checkouts
from tm.store.home import owner
from tm.store.locks import BusyError, locked
from tm.store.store import Store
from tm_sandbox import folders

FOLDER = "downloads"


def holder(store: Store) -> str:
    """Give the folder of the store whose caches serve this one: a worktree uses its main checkout's.

    Its setup can do no more to them than the same branch could, checked out in the main checkout.
    """
    main = store.home.main_of(owner(store.folder) or "") if checkouts.IDENTITY.get(store) else None
    return store.home.store_folder(main) if main and store.home.has_store(main) else store.folder


@contextmanager
def in_use(store: Store) -> Iterator[None]:
    """Hold the caches during a setup. Once none runs, remove the environments and builds left there."""
    held = holder(store)
    _discard_installed(held)  # In case a killed tm left some.
    try:
        with locked(f"{held}/locks/{FOLDER}", shared=True):
            yield
    finally:
        _discard_installed(held)


def _discard_installed(store_folder: str) -> None:
    with suppress(BusyError), locked(f"{store_folder}/locks/{FOLDER}", wait=0):
        for cache in profiles.caches():
            folder = Path(store_folder, FOLDER, cache.path)
            for found in [path for pattern in cache.discard for path in folder.glob(pattern)]:
                if Path(os.path.realpath(found.parent)).is_relative_to(folder):
                    folders.remove(found)
