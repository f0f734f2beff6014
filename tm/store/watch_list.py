"""What the files that git cannot bring back were like when the turn began, and which have been lost."""

import marshal
import os
from contextlib import suppress
from typing import Any, NamedTuple

from tm.model.backup import Loss, Watched
from tm.store.state import Slot
from tm.store.store import Store

_FILE_NAME = "watch-list"
_VERSION = 1


class WatchList(NamedTuple):
    since: float
    sizes: dict[str, int]
    """The size of each ordinary file, which is all that a tool call's hook needs to know of it."""
    special: dict[str, tuple[Any, ...]]
    """A Watched for each database, config file and folder."""
    packed: bytes
    """A Watched for each ordinary file. It stays packed until one is wanted."""

    def everything(self) -> dict[str, Watched]:
        rows = (marshal.loads(self.packed) if self.packed else {}) | self.special
        return {path: Watched._make(row) for path, row in rows.items()}


def load(store: Store) -> WatchList | None:
    """Read the list. Every writing hook does, so it is a file for `marshal`. Losing it loses no backup."""
    with suppress(OSError, EOFError, ValueError, TypeError), open(store.path(_FILE_NAME), "rb") as file:
        version, *fields = marshal.loads(file.read())
        if version == _VERSION:
            return WatchList(*fields)
    return None


def keep(store: Store, since: float, ordinary: dict[str, Watched], special: dict[str, Watched]) -> None:
    sizes = {path: watched.size for path, watched in ordinary.items()}
    plain_rows, special_rows = (
        {path: tuple(row) for path, row in each.items()} for each in (ordinary, special)
    )
    with open(draft := store.path(f"{_FILE_NAME}.new"), "wb") as file:
        file.write(marshal.dumps((_VERSION, since, sizes, special_rows, marshal.dumps(plain_rows))))
    os.rename(draft, store.path(_FILE_NAME))


def _losses(stored: list[Any]) -> list[Loss]:
    losses = map(Loss._make, stored)
    return [
        loss._replace(was=Watched._make(loss.was), calls=[(session, event) for session, event in loss.calls])
        for loss in losses
    ]


LOSSES: Slot[list[Loss]] = Slot("losses", list, _losses)
