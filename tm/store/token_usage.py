"""The tokens that sessions used, message by message. Each message counts once, for its first session."""

import json
from typing import NamedTuple

from tm.model.event import DONE, FAILED, Usage
from tm.model.text import storable
from tm.store.store import Store


class TranscriptFile(NamedTuple):
    session: int
    agent: str
    path: str
    stamp: tuple[int, ...]
    """Of the file when it was last read."""


def transcripts(store: Store) -> list[TranscriptFile]:
    """List the transcripts, oldest session first."""
    rows = store.db.rows(
        "SELECT number, agent, transcript, transcript_read FROM sessions "
        "WHERE transcript != '' ORDER BY number"
    )
    return [
        TranscriptFile(number, agent, path, tuple(json.loads(read or "[]")))
        for number, agent, path, read in rows
    ]


def mark_read(store: Store, session: int, stamp: tuple[int, ...], costs: dict[str, float]) -> None:
    store.db.rows(
        "UPDATE sessions SET transcript_read = ?, costs = ? WHERE number = ?",
        *(json.dumps(stamp), json.dumps(costs), session),
    )


def mark_failed(store: Store, session: int, key: str) -> None:
    """Note that a call failed, where only the transcript says so."""
    store.db.rows(
        "UPDATE events SET state = ? WHERE session = ? AND key = ? AND state = ?",
        *(FAILED, session, storable(key), DONE),
    )


def add(store: Store, session: int, usage: Usage) -> None:
    row = usage._replace(message=storable(usage.message), model=storable(usage.model))
    store.db.rows("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", session, *row)


def clear(store: Store, session: int) -> None:
    store.db.rows("DELETE FROM usage WHERE session = ?", session)


def of_session(store: Store, session: int) -> list[Usage]:
    rows = store.db.rows(
        f"SELECT {', '.join(Usage._fields)} FROM usage WHERE session = ? ORDER BY time", session
    )
    return list(map(Usage._make, rows))


def own_costs(store: Store, session: int) -> dict[str, float]:
    """Give the agent's own cost for each model, where it stated one."""
    return dict(json.loads(store.db.value("SELECT costs FROM sessions WHERE number = ?", session) or "{}"))
