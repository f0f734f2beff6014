"""`tm projects`: the stores on this computer."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tm.model.errors import TmError, UsageError
from tm.model.files import size_of
from tm.project.project import absolute
from tm.store import home, merge
from tm.store.locks import locked
from tm.store.store import Store, sync, write_durably
from tm_sandbox import folders


@dataclass(frozen=True)
class Stored:
    path: str
    exists: bool
    store: str
    bytes: int
    save_points: int | None
    """None where the store cannot be read."""


@dataclass(frozen=True)
class Projects:
    projects: list[Stored]


def _describe(root: str, folder: str) -> Stored:
    try:
        store = Store(folder)
        total = store.db.value("SELECT count(*) FROM save_points")
        store.db.close()
    except (TmError, OSError, sqlite3.DatabaseError):
        total = None
    return Stored(root, os.path.isdir(root), folder, size_of(folder), total)


def projects() -> Projects:
    return Projects([_describe(root, folder) for root, folder in sorted(home.all_stores().items())])


def find(path: str) -> Stored:
    stores = home.all_stores()
    for root in (os.path.normpath(path), absolute(path)):
        if root in stores:
            return _describe(root, stores[root])
    raise UsageError(f"tm has no store for {path}.", "tm projects lists them.")


def relink(old: str, new: str) -> Stored:
    """Give a moved project its history and approval back."""
    stored, root = find(old), absolute(new)
    if not os.path.isdir(root):
        raise UsageError(f"{new} is not a folder.")
    home.refuse_unfit(root)
    folder = home.store_folder(root)
    if stored.store == folder:
        return stored
    if stored.path != root and stored.exists and not os.path.islink(stored.path) and os.listdir(stored.path):
        raise UsageError(
            f"{stored.path} is still there, so this is a copy.", "tm init gives it a timeline of its own."
        )
    if os.path.exists(folder):
        _absorb(stored.store, folder)
        forget(_describe(root, folder))
    with locked(f"{stored.store}/locks/use", wait=5), locked(f"{stored.store}/locks/save", wait=5):
        write_durably(f"{stored.store}/tmp/project", os.fsencode(root))
        os.rename(f"{stored.store}/tmp/project", f"{stored.store}/project")
        os.rename(stored.store, folder)
        sync(os.path.dirname(folder))
    return _describe(root, folder)


def _absorb(into: str, other: str) -> None:
    old, new = Store(into), Store(other)
    with closing(old.db), closing(new.db), old.lock("use", shared=True), old.lock("save"), new.lock("save"):
        merge.append(old, new)


def forget(stored: Stored) -> None:
    with locked(f"{stored.store}/locks/use", wait=5), locked(f"{stored.store}/locks/save", wait=5):
        store = Path(stored.store)
        folders.remove(store.rename(store.with_name(f".forgotten-{os.urandom(4).hex()}")))
