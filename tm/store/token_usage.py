"""The tokens that sessions used, message by message. Each message counts once, for its first session."""

import json
from typing import NamedTuple

from tm.model.event import DONE, FAILED, Usage
from tm.model.text import storable
from tm.store.store import Store


class Bookmark(NamedTuple):
    """How far a session's transcript has been read."""

    stamp: list[int]
    """Of its main file."""
    offsets: dict[str, int]
    """For each of its files."""
    sign: str
    """A hash of the bytes at both ends of what was read, which shows whether a file was rewritten."""
    is_fork: bool
    failed_calls: list[str]
    """The newest, whose ends may have yet to be recorded."""


UNREAD = Bookmark([], {}, "", False, [])


class TranscriptFile(NamedTuple):
    session: int
    agent: str
    path: str
    read: Bookmark


def transcripts(store: Store) -> list[TranscriptFile]:
    """List the transcripts, oldest session first."""
    rows = store.db.rows(
        "SELECT number, agent, transcript, transcript_read FROM sessions "
        "WHERE transcript != '' ORDER BY number"
    )
    return [TranscriptFile(number, agent, path, _bookmark(read)) for number, agent, path, read in rows]


def _bookmark(stored: str) -> Bookmark:
    found = json.loads(stored or "[]")
    # An earlier tm stored only the stamp.
    return Bookmark(**found) if isinstance(found, dict) else UNREAD._replace(stamp=found)


def mark_read(store: Store, session: int, read: Bookmark, costs: dict[str, float]) -> None:
    store.db.rows(
        "UPDATE sessions SET transcript_read = ?, costs = ? WHERE number = ?",
        *(json.dumps(read._asdict()), json.dumps(costs), session),
    )


def mark_failed(store: Store, session: int, key: str) -> None:
    """Note that a call failed, where only the transcript says so."""
    store.db.rows(
        "UPDATE events SET state = ? WHERE session = ? AND key = ? AND state = ?",
        *(FAILED, session, storable(key), DONE),
    )


def add(store: Store, session: int, usage: Usage) -> bool:
    """Record a message, or that its output has grown. Gives False if it is another session's."""
    row = usage._replace(message=storable(usage.message), model=storable(usage.model))
    held = store.db.rows("SELECT session, output FROM usage WHERE message = ?", row.message)
    owner, output = held[0] if held else (session, -1)
    if owner == session and row.output > output:
        store.db.rows("INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", session, *row)
    return bool(owner == session)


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
