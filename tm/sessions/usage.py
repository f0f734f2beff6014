"""Copy token counts from agents' transcripts into the store, since agents delete their transcripts."""

import json
from contextlib import suppress

from tm.agents import adapter
from tm.model.event import DONE, FAILED, Usage
from tm.model.files import stamp
from tm.model.text import storable
from tm.store.store import Store


def refresh(store: Store) -> None:
    """Oldest session first: a fork repeats its parent's messages, and each message counts once."""
    sessions = store.db.rows(
        "SELECT number, agent, transcript, transcript_read FROM sessions ORDER BY number"
    )
    for number, agent, path, read in sessions:
        now = json.dumps(stamp(path)) if path else read
        if now in (read, "[]"):
            continue
        with suppress(OSError):
            transcript = adapter(agent).transcript(path)
            with store.db.transaction():
                store.db.rows("DELETE FROM usage WHERE session = ? AND ?", number, bool(transcript.usage))
                for message, model, *rest in transcript.usage:
                    values = number, storable(message), storable(model), *rest
                    store.db.rows("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
                for key in transcript.failed_calls:
                    sql = "UPDATE events SET state = ? WHERE session = ? AND key = ? AND state = ?"
                    store.db.rows(sql, FAILED, number, storable(key), DONE)
                # A fork's own figure includes what its parent spent.
                own = transcript.costs if len(of_session(store, number)) == len(transcript.usage) else {}
                sql = "UPDATE sessions SET transcript_read = ?, costs = ? WHERE number = ?"
                store.db.rows(sql, now, json.dumps(own), number)


def of_session(store: Store, session: int) -> list[Usage]:
    rows = store.db.rows(
        f"SELECT {', '.join(Usage._fields)} FROM usage WHERE session = ? ORDER BY time", session
    )
    return list(map(Usage._make, rows))


def own_costs(store: Store, session: int) -> dict[str, float]:
    """The agent's own figure for each model, where it gave one."""
    return dict(json.loads(store.db.value("SELECT costs FROM sessions WHERE number = ?", session) or "{}"))
