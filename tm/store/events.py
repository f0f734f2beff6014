"""Recorded sessions and events. A change belongs to the calls running when it was saved."""

from collections.abc import Iterable

from tm.model.errors import UsageError
from tm.model.event import BACKGROUND, NOT_RUN, Event, Session
from tm.model.save_point import SavePoint
from tm.store.store import Store

_LONGEST_CALL = 3600
"""A call whose agent was killed never ends, and must not be blamed for ever after."""


def sessions(store: Store) -> list[Session]:
    """The most recently active first."""
    rows = store.db.rows(f"SELECT {', '.join(Session._fields)} FROM sessions ORDER BY last_seen DESC")
    return [Session._make((*row[:5], bool(row[5]), row[6])) for row in rows]


def find_session(store: Store, name: str | None) -> Session:
    """By its number, or the start of the agent's id for it; by default the latest."""
    known = sessions(store)
    if not known:
        raise UsageError("No agent session has been recorded here.", "tm hook install starts recording.")
    if name in (None, "latest"):
        return known[0]
    exact = [session for session in known if name in (session.id, str(session.number))]
    matching = exact or [
        session for session in known if name and len(name) > 3 and session.id.startswith(name)
    ]
    if len(matching) != 1:
        how = "More than one session matches" if matching else "There is no session"
        raise UsageError(f"{how} {name!r}.", "tm sessions list")
    return matching[0]


def session_or_latest(store: Store, name: str | None) -> Session | None:
    """None where there are only save points made by hand."""
    return find_session(store, name) if name else next(iter(sessions(store)), None)


def mentioning(store: Store, session: int, folded: str) -> set[int]:
    """The calls whose input or output holds the text, in any case."""
    rows = store.db.rows("SELECT event, input || output FROM calls WHERE session = ?", session)
    return {number for number, text in rows if folded in text.casefold()}


def select(store: Store, clause: str, *values: object) -> list[Event]:
    return list(
        map(Event._make, store.db.rows(f"SELECT {', '.join(Event._fields)} FROM events {clause}", *values))
    )


def of_session(store: Store, session: int) -> list[Event]:
    return select(store, "WHERE session = ? ORDER BY number", session)


def get(store: Store, session: int, number: int | None) -> Event | None:
    return next(iter(select(store, "WHERE session = ? AND number = ?", session, number)), None)


def details(store: Store, event: Event) -> tuple[str, str]:
    """A tool call's input and output."""
    rows = store.db.rows("SELECT input, output FROM calls WHERE session = ? AND event = ?", *event[:2])
    return (rows[0][0], rows[0][1]) if rows else ("", "")


def makers(store: Store, points: Iterable[SavePoint]) -> dict[int, list[Event]]:
    """For each save point that was made while calls that can write were running, those calls."""
    times = {point.number: point.time for point in points if not point.proposed}
    if not times:
        return {}
    lowest, highest = min(times), max(times)
    found: dict[int, list[Event]] = {}
    clause = "WHERE writes AND state != ? AND before < ? AND (after IS NULL OR after >= max(?, before + 1))"
    for call in select(store, f"{clause} ORDER BY time", NOT_RUN, highest, lowest):
        for number in range(max((call.before or 0) + 1, lowest), min(call.after or highest, highest) + 1):
            if number in times and (call.ended or times[number] < call.time + _LONGEST_CALL):
                found.setdefault(number, []).append(call)
    # A call that never ended is no rival to another session's that did: its own agent was killed.
    for calls in found.values():
        finished = {call.session for call in calls if call.ended}
        calls[:] = [call for call in calls if call.ended or finished <= {call.session}]
    return found


def changing_between(store: Store, older: SavePoint, newer: SavePoint) -> list[Event]:
    clause = "WHERE writes AND after > before AND after > ? AND before < ? ORDER BY time"
    return select(store, clause, older.number, newer.number)


def in_background(store: Store, point: SavePoint) -> list[Event]:
    """Commands that had been left running when a save point was made."""
    clause = "WHERE state = ? AND after < ? AND time + coalesce(seconds, ?) > ?"
    return select(store, clause, BACKGROUND, point.number, _LONGEST_CALL, point.time - 5)


def delete_session(store: Store, number: int) -> None:
    with store.db.transaction():
        # A fork repeats these messages, and must not count them as its own.
        store.db.rows("UPDATE usage SET session = -1 WHERE session = ?", number)
        for table in ("events", "calls", "news"):
            store.db.rows(f"DELETE FROM {table} WHERE session = ?", number)
        store.db.rows("DELETE FROM sessions WHERE number = ?", number)
