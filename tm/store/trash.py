"""Delete in two steps: a quick rename while others wait, and the slow removal when nobody does."""

import os
from pathlib import Path

from tm.model.files import size_of
from tm.store.store import Store
from tm_sandbox import folders

PREFIX = "trash-"


def move_in(store: Store, *paths: Path) -> None:
    """Take paths out of use. No folder is made for them, since the disk may be full."""
    for path in paths:
        path.rename(store.path(f"{PREFIX}{os.urandom(6).hex()}"))


def size(store: Store) -> int:
    return sum(map(size_of, Path(store.folder).glob(f"{PREFIX}*")))


def empty(store: Store) -> None:
    for path in Path(store.folder).glob(f"{PREFIX}*"):
        folders.remove(path)
