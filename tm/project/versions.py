"""The one type for anything that can be checked, compared or restored."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Self

from tm.capture.screening import screened
from tm.model.ages import UNRECORDED, Ages
from tm.model.errors import DamagedError
from tm.model.save_point import Commit, Manifest, SavePoint
from tm.store import save_points
from tm.store.manifests import content_id
from tm.store.reader import Reader
from tm.store.store import Store

_AGES_FROM = 100
"""How many earlier save points are looked at, for one that did not record its files' ages."""


class Version:
    """A save point, a git commit, or a trial that a search put together.

    Its files are not read until its manifest is asked for. A search never reads most of its versions.
    """

    def __init__(
        self,
        id: str,
        read: Callable[[], Manifest],
        *,
        time: float,
        description: str = "",
        point: SavePoint | None = None,
        commit: Commit | None = None,
    ) -> None:
        self.id = id
        self.time = time
        self.description = description
        self.point = point
        self.commit = commit
        self._read = read
        self._manifest: Manifest | None = None
        self._content = point.content if point else None

    @classmethod
    def of_point(cls, store: Store, point: SavePoint, read_now: Reader | None = None) -> Self:
        """Given a reader, the manifest is read at once, which saves starting git for it later."""

        def read() -> Manifest:
            with Reader(store) as reader:
                return _manifest_of(reader, point)

        version = cls(point.id, read, time=point.time, description=point.note or point.label, point=point)
        if read_now:
            version._manifest = _manifest_of(read_now, point)
        return version

    @classmethod
    def of_manifest(cls, id: str, manifest: Manifest) -> Self:
        return cls(id, lambda: manifest, time=manifest.time)

    @property
    def manifest(self) -> Manifest:
        """What it holds. Raises DamagedError if the store's record of it is damaged."""
        self._manifest = self._manifest or self._read()
        return self._manifest

    @property
    def content(self) -> str:
        """A hash that two versions share exactly when a check could not tell them apart."""
        self._content = self._content or content_id(self.manifest)
        return self._content


def _manifest_of(reader: Reader, point: SavePoint) -> Manifest:
    stored = save_points.manifest(reader.store, reader, point)
    if stored.ages == UNRECORDED:
        stored = stored._replace(ages=_ages_from_history(reader.store, reader, point))
    # What a pulled save point says of its own format is not trusted.
    return screened(reader.store, stored, always=bool(point.pulled))


def _ages_from_history(store: Store, reader: Reader, point: SavePoint) -> Ages:
    """Order files by the save point that last changed each."""
    changes = []
    with suppress(DamagedError):  # Damage to an earlier save point is not this one's.
        for newer, older in pairwise([point, *save_points.history(store, point)[:_AGES_FROM]]):
            changes.append([change.path for change in reader.changes(older.tree, newer.tree) if change.new])
    return Ages.from_history(changes)
