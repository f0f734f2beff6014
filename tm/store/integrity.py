"""Check every hash that a save point depends on, and rebuild a lost database from the commits."""

import os
import time
from contextlib import suppress

from tm.git import Git
from tm.model.errors import DamagedError, MissingObjectError
from tm.model.reasons import Reason, Why
from tm.model.save_point import FOLDER, SavePoint
from tm.store import save_points
from tm.store.database import Database
from tm.store.manifests import PROPOSAL, parse_commit
from tm.store.migrations import FORMAT
from tm.store.reader import Reader
from tm.store.schema import SCHEMA
from tm.store.store import Store


class Inspector:
    """Reads each object once, however many save points share it."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self._store = store
        self._reader = reader
        self._problems: dict[str, dict[str, Reason]] = {}
        self.corrupt: set[str] = set()

    @property
    def objects(self) -> int:
        return len(self._problems)

    def problems(self, point: SavePoint) -> dict[str, Reason]:
        """Map each damaged path of a save point to what is wrong with it."""
        found = {path.strip("/") or ".": why for path, why in self._below(FOLDER, point.tree).items()}
        try:
            save_points.manifest(self._store, self._reader, point)
        except DamagedError:
            found["(record)"] = Reason(Why.OTHER, "damaged")
            self._below("commit", point.commit)
        return found

    def _below(self, kind: str, oid: str) -> dict[str, Reason]:
        if oid not in self._problems:
            found: dict[str, Reason] = {}
            try:
                if kind == FOLDER:
                    for name, entry in self._reader.tree(oid).items():
                        found |= {f"/{name}{path}": why for path, why in self._below(*entry).items()}
                else:
                    self._reader.read("commit" if kind == "commit" else "blob", oid)
            except MissingObjectError:
                found = {"": Reason(Why.OBJECT_ABSENT)}
            except DamagedError:
                found = {"": Reason(Why.OBJECT_DAMAGED)}
                self.corrupt.add(oid)
            self._problems[oid] = found
        return self._problems[oid]


def rebuild_database(store: Store) -> int:
    """Number the save points anew, by time. The old file is kept beside the new. Gives how many there are."""
    store.db.close()
    aside = f"damaged-{int(time.time())}"
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.rename(store.path(f"tm.db{suffix}"), store.path(f"{aside}.db{suffix}"))
    store.db = Database(store.path("tm.db"))
    store.db.create(SCHEMA, FORMAT)
    listing = Git(store.git_dir).text("cat-file", "--batch-all-objects", "--batch-check")
    found = []
    with Reader(store) as reader:
        for oid, kind, *_ in map(str.split, listing.splitlines()):
            with suppress(DamagedError):
                if kind == "commit":
                    found.append((oid, parse_commit(reader.read(kind, oid))))
    with store.db.transaction():
        for oid, manifest in sorted(found, key=lambda pair: pair[1].time):
            point = save_points.add(store, oid, manifest, proposed=manifest.trigger == PROPOSAL)
            save_points.update(store, point, pinned=True)  # Which ones were pinned or noted is lost.
    return len(found)
