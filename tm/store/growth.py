"""Count what has been written since the last gc, to know when the next is due."""

import time

from tm.config import preferences
from tm.model.errors import ConfigError
from tm.store.home import tm_home
from tm.store.store import Store

_LEAST = 1 << 20
_MOST = 50 << 20
_DAY = 86400


def add(store: Store, size: int) -> bool:
    """Whether gc is due. It is said once: the count then starts again."""
    if not size:
        return False
    grown, since = store.db.get("growth") or (0, time.time())
    # The first save is not growth: it is one pack already.
    first = store.db.value("SELECT max(number) FROM save_points") == 1 and not grown
    grown += 1 if first else size
    due = False
    if grown > _LEAST:
        try:
            chosen = preferences.load(tm_home())
        except ConfigError:
            return False  # Without the user's budget nothing is deleted; tm gc and tm doctor report it.
        enough = min(_MOST, chosen.max_size_mb * 2**20 / 4)
        due = chosen.auto_gc and (grown > enough or time.time() > since + _DAY)
    store.db.put("growth", (1, time.time()) if due else (grown, since))
    return due


def add_quietly(store: Store, size: int) -> None:
    """For growth that the next save will act on."""
    grown, since = store.db.get("growth") or (0, time.time())
    store.db.put("growth", (grown + size, since))
