"""The audit log: every approval, run and restore."""

import time
from typing import NamedTuple

from tm.model.text import storable
from tm.store.store import Store


class AuditEntry(NamedTuple):
    time: float
    action: str
    summary: str


def record(store: Store, action: str, summary: str) -> None:
    store.db.insert("audit", time=time.time(), action=action, summary=storable(summary))


def newest_first(store: Store, limit: int | None) -> list[AuditEntry]:
    rows = store.db.rows("SELECT time, action, summary FROM audit ORDER BY number DESC LIMIT ?", limit or -1)
    return [AuditEntry(*row) for row in rows]
