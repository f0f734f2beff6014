"""What a store remembers of every secret that it has seen. `tm/secrets/finder.py` makes and uses these."""

from contextlib import closing, suppress
from typing import Any, NamedTuple

from tm.model.errors import TmError
from tm.store import state
from tm.store.store import Store, open_store

Row = tuple[int, int, str, int, str]
"""One secret, or a piece of a long one: its anchor, length, digest and grade, and its key's name."""
_OWN = ""


class Fingerprints(NamedTuple):
    """All that was made with one key."""

    key: bytes
    rows: list[Row]
    from_manifests: list[tuple[str, str]]
    """Each name with a fingerprint of `name=value`, for values that only format 1 saw."""


def of(store: Store) -> list[Fingerprints]:
    """Give a store's own fingerprints, and those of the stores that it consults."""
    found = _held_by(store)
    for root in state.CONSULTED_PROJECTS.get(store):
        with suppress(TmError, OSError):  # A store that is damaged or gone must not stop this one.
            if other := open_store(root, store.home):
                with closing(other):
                    found += _held_by(other)
    return found


def _held_by(store: Store) -> list[Fingerprints]:
    return [
        Fingerprints(bytes.fromhex(key) or store.key(), *lists)
        for key, lists in state.SECRET_FINGERPRINTS.get(store).items()
    ]


def add(store: Store, new: Fingerprints) -> None:
    """Remember more fingerprints. Call it inside a transaction."""
    held = state.SECRET_FINGERPRINTS.get(store)
    key = _OWN if new.key == store.key() else new.key.hex()
    rows, from_manifests = held.get(key, ([], []))
    held[key] = [_union(rows, new.rows), _union(from_manifests, new.from_manifests)]
    state.SECRET_FINGERPRINTS.put(store, held)


def _union(old: list[Any], new: list[Any]) -> list[Any]:
    return list(dict.fromkeys(map(tuple, (*old, *new))))


def copy(source: Store, into: Store) -> None:
    """Have one store know for good what another knows now. Call it inside a transaction of `into`."""
    for fingerprints in _held_by(source):
        add(into, fingerprints)


def consult(store: Store, root: str) -> None:
    """Have a store also recognise, from now on, whatever the store of the project at `root` does."""
    with store.db.transaction():
        if root not in (roots := state.CONSULTED_PROJECTS.get(store)):
            state.CONSULTED_PROJECTS.put(store, [*roots, root])
