"""What the files that git cannot bring back were like when the turn began, and which have been lost."""

import marshal
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from tm.model.backup import PLAIN, Harm, Loss, Watched
from tm.store.state import Slot
from tm.store.store import Store

_FILE_NAME = "watch-list"
_VERSION = 2


class WatchList(NamedTuple):
    since: float
    sizes: dict[str, int]
    """The size of each ordinary file that would be missed. A tool call's hook needs no more of it."""
    special: dict[str, tuple[Any, ...]]
    """A Watched for each database, config file and folder."""
    packed: bytes
    """A Watched for each other path. It stays packed until one is wanted."""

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


def keep(store: Store, since: float, watched: dict[str, Watched], missed: Collection[str]) -> None:
    """Write the list. Only the loss of a path in `missed` is looked for."""
    sizes = {path: watched[path].size for path in missed if watched[path].what == PLAIN}
    special_rows = {path: tuple(watched[path]) for path in missed if path not in sizes}
    plain_rows = {path: tuple(row) for path, row in watched.items() if path not in special_rows}
    with open(draft := store.path(f"{_FILE_NAME}.new"), "wb") as file:
        file.write(marshal.dumps((_VERSION, since, sizes, special_rows, marshal.dumps(plain_rows))))
    os.rename(draft, store.path(_FILE_NAME))


def _losses(stored: list[Any]) -> list[Loss]:
    losses = map(Loss._make, stored)
    return [
        loss._replace(
            was=Watched._make(loss.was),
            harm=Harm(loss.harm),
            names=tuple(loss.names),
            calls=[(session, event) for session, event in loss.calls],
        )
        for loss in losses
    ]


LOSSES: Slot[list[Loss]] = Slot("standing_losses", list, _losses)
"""Oldest first. One that is seen to be mended is deleted."""
MOVES: Slot[dict[str, str]] = Slot("moves", dict)
"""The present name of each watched path that has been moved since the turn began."""
