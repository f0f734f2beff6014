"""Count what has been written since the last gc, to know when the next is due."""

import time

from tm.config import preferences
from tm.model.errors import ConfigError
from tm.store import state
from tm.store.state import Growth
from tm.store.store import Store

_LEAST = 1 << 20
_MOST = 50 << 20
_DAY = 86400


def add(store: Store, size: int) -> bool:
    """Count what a save wrote, and say whether gc is due. If it is, the count starts again."""
    if not size:
        return False
    before = _so_far(store)
    # The first save is not growth: it is one pack already.
    is_first_save = not before.bytes and store.db.value("SELECT max(number) FROM save_points") == 1
    if not before.bytes:
        from tm.store import reserve

        reserve.keep(store.home)  # From the first save on, so that gc can work on a full disk.
    grown = before._replace(bytes=1 if is_first_save else before.bytes + size)
    due = grown.bytes > _LEAST and _is_due(store, grown)
    state.GROWTH.put(store, Growth(1, time.time()) if due else grown)
    return due


def add_quietly(store: Store, size: int) -> None:
    """Count growth, and leave it to the next save to start gc."""
    before = _so_far(store)
    state.GROWTH.put(store, before._replace(bytes=before.bytes + size))


def _so_far(store: Store) -> Growth:
    return state.GROWTH.get(store) or Growth(0, time.time())


def _is_due(store: Store, grown: Growth) -> bool:
    try:
        chosen = preferences.load(store.home.path)
    except ConfigError:
        return False  # Without the user's budget nothing is deleted; tm gc and tm doctor report it.
    enough = min(_MOST, chosen.max_size_mb * 2**20 / 4)
    return chosen.auto_gc and (grown.bytes > enough or time.time() > grown.since + _DAY)
