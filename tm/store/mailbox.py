"""The news that waits for an agent or for the user. Taking a piece deletes it, so each is told once."""

from enum import StrEnum
from typing import NamedTuple

from tm.model.text import storable
from tm.store.store import Store


class Audience(StrEnum):
    AGENT = "agent"
    AGENT_IN_PASSING = "agent, in passing"
    """It is no reason to refuse a stop, so it waits for another event."""
    USER = "user"


class Piece(NamedTuple):
    text: str
    point: int
    """The save point that it is about."""


def post(store: Store, audience: Audience, session: int, point: int, text: str) -> int:
    """Leave a piece of news, and give its number."""
    return store.db.insert("news", audience=audience, session=session, point=point, text=storable(text))


def revise(store: Store, number: int, text: str) -> bool:
    """Change a piece, and say whether it was still waiting."""
    return bool(
        store.db.rows("UPDATE news SET text = ? WHERE number = ? RETURNING 1", storable(text), number)
    )


def withdraw(store: Store, number: int) -> bool:
    """Take a piece back, and say whether it was still waiting."""
    return bool(store.db.rows("DELETE FROM news WHERE number = ? RETURNING 1", number))


def withdraw_about(store: Store, points: set[int]) -> None:
    """Take back what agents have yet to hear of these save points."""
    for point in points:
        store.db.rows("DELETE FROM news WHERE audience != ? AND point = ?", Audience.USER, point)


def waiting(store: Store, audience: Audience) -> list[str]:
    return [text for (text,) in store.db.rows("SELECT text FROM news WHERE audience = ?", audience)]


def take_for_user(store: Store) -> list[Piece]:
    return _take(store, Audience.USER, "1")


def take_for_agent(store: Store, audience: Audience, session: int) -> list[Piece]:
    """Take a session's news, and that of sessions which are over or have been silent since it began."""
    its_own = (
        "session IN (SELECT other.number FROM sessions other, sessions me WHERE me.number = ? "
        "AND (other.number = me.number OR other.ended OR other.last_seen < me.started))"
    )
    return _take(store, audience, its_own, session)


def drop_overtaken(store: Store, check_key: str) -> list[Piece]:
    """Take out the news of breaks after which the folder has been restored, or has passed."""
    overtaken = """
        EXISTS (SELECT 1 FROM restores WHERE saved_first >= news.point) OR EXISTS (
            SELECT 1 FROM save_points JOIN runs USING (content)
            WHERE save_points.number >= news.point AND NOT proposed AND check_key = ? AND verdict = 'PASS'
        )"""
    return _take(store, Audience.AGENT, overtaken, check_key)


def _take(store: Store, audience: Audience, condition: str, *values: object) -> list[Piece]:
    if not waiting(store, audience):  # There is mostly none, and looking is cheaper than writing.
        return []
    sql = f"DELETE FROM news WHERE audience = ? AND ({condition}) RETURNING text, point"
    return list(map(Piece._make, store.db.rows(sql, audience, *values)))
