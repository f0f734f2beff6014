"""The recorded agent sessions."""

from tm.model.errors import UsageError
from tm.model.event import Session
from tm.model.text import storable
from tm.store.store import Store


def newest_first(store: Store) -> list[Session]:
    """List the sessions, the most recently active first."""
    rows = store.db.rows(f"SELECT {', '.join(Session._fields)} FROM sessions ORDER BY last_seen DESC")
    return [session._replace(ended=bool(session.ended)) for session in map(Session._make, rows)]


def find(store: Store, name: str | None) -> Session:
    """Find a session by its number, or the start of the agent's id for it. With no name, give the latest."""
    known = newest_first(store)
    if not known:
        raise UsageError("No agent session has been recorded here.", "tm hook install starts recording.")
    if name is None or name == "latest":
        return known[0]
    matching = [session for session in known if name in (session.id, str(session.number))]
    if not matching and len(name) > 3:
        matching = [session for session in known if session.id.startswith(name)]
    if len(matching) != 1:
        how = "More than one session matches" if matching else "There is no session"
        raise UsageError(f"{how} {name!r}.", "tm sessions list")
    return matching[0]


def named_or_latest(store: Store, name: str | None) -> Session | None:
    """Like `find`, but give None where no name is given and nothing has been recorded."""
    return find(store, name) if name else next(iter(newest_first(store)), None)


def touch(store: Store, id: str, agent: str, time: float, *, ended: bool, transcript: str | None) -> int:
    """Note that a session is active, adding it if it is new. Gives its number."""
    id, transcript = storable(id[:200]), storable(transcript) if transcript else None
    with store.db.transaction():
        number: int | None = store.db.value(
            "UPDATE sessions SET last_seen = ?, ended = ?, transcript = coalesce(?, transcript) "
            "WHERE id = ? RETURNING number",
            *(time, ended, transcript, id),
        )
        return number or store.db.insert(
            "sessions",
            id=id,
            agent=agent,
            started=time,
            last_seen=time,
            ended=ended,
            transcript=transcript or "",
            restores_told=store.db.value("SELECT coalesce(max(number), 0) FROM restores"),
        )


def turn_began(store: Store, session: int) -> int | None:
    """Give the save point at which the session's current turn began."""
    point: int | None = store.db.value("SELECT turn_began FROM sessions WHERE number = ?", session)
    return point


def begin_turn(store: Store, session: int, point: int) -> None:
    store.db.rows("UPDATE sessions SET turn_began = ? WHERE number = ?", point, session)


def restores_told(store: Store, session: int) -> int:
    """Give the number of the last restore that the session knows of."""
    return int(store.db.value("SELECT restores_told FROM sessions WHERE number = ?", session))


def mark_restores_told(store: Store, session: int, restore: int) -> None:
    store.db.rows("UPDATE sessions SET restores_told = ? WHERE number = ?", restore, session)


def delete(store: Store, session: int) -> None:
    with store.db.transaction():
        # Its messages stay without an owner: a fork repeats them, and must not count them as its own.
        store.db.rows("UPDATE usage SET session = -1 WHERE session = ?", session)
        for table in ("events", "calls", "news"):
            store.db.rows(f"DELETE FROM {table} WHERE session = ?", session)
        store.db.rows("DELETE FROM sessions WHERE number = ?", session)
