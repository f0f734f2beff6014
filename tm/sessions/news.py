"""What the agent and the user have not been told yet. Each piece is handed over once."""

from tm.model.text import storable
from tm.project.project import Project
from tm.store import save_points, state
from tm.store.store import Store

MARK = "[Time Machine]"
AGENT, USER = "agent", "user"
_MOST = 6000
"""Characters, to stay inside what every agent accepts."""
_OVERTAKEN = """
DELETE FROM news WHERE audience = ? AND (
    EXISTS (SELECT 1 FROM restores WHERE saved_first >= news.point) OR EXISTS (
        SELECT 1 FROM save_points JOIN runs USING (content)
        WHERE save_points.number >= news.point AND NOT proposed AND check_key = ? AND verdict = 'PASS'
    )
) RETURNING number"""
"""A break is no news once the folder has been restored, or has passed."""


def post(store: Store, audience: str, session: int, point: int, text: str) -> int:
    return store.db.insert("news", audience=audience, session=session, point=point, text=storable(text))


def tell_user(store: Store, text: str) -> None:
    """Leave words for the user that belong to no session."""
    post(store, USER, 0, 0, text)


def revise(store: Store, number: int, text: str) -> None:
    store.db.rows("UPDATE news SET text = ? WHERE number = ?", storable(text), number)


def withdraw(store: Store, number: int) -> None:
    store.db.rows("DELETE FROM news WHERE number = ?", number)


def waiting(store: Store, audience: str) -> list[str]:
    return [text for (text,) in store.db.rows("SELECT text FROM news WHERE audience = ?", audience)]


def _take(store: Store, audience: str, clause: str = "", *values: object) -> list[str]:
    if not waiting(store, audience):  # Looking is cheaper than writing.
        return []
    rows = store.db.rows(
        f"DELETE FROM news WHERE audience = ? {clause} RETURNING text, point", audience, *values
    )
    now = save_points.latest(store)
    since = f"\nThe folder has changed since, and is now {now.id}, so this may be mended." if now else ""
    return [text + since * bool(audience == AGENT and now and now.number > point) for text, point in rows]


def for_agent(project: Project, session: int, turn_ends: bool) -> str:
    """News for a session that is over, or silent since this one began, comes to this one.

    A restore is no reason to refuse a stop.
    """
    store = project.store
    if waiting(store, AGENT) and store.db.rows(_OVERTAKEN, AGENT, project.check_key):
        state.BREAK_TOLD.put(store, 0)  # The restore may not have mended it.
    mine = (
        "AND session IN (SELECT other.number FROM sessions other, sessions me WHERE me.number = ? "
        "AND (other.number = me.number OR other.ended OR other.last_seen < me.started))"
    )
    pieces = _take(store, AGENT, mine, session) + ([] if turn_ends else _restores(store, session))
    return "\n\n".join(f"{MARK} {piece}" for piece in pieces)[:_MOST]


def _restores(store: Store, session: int) -> list[str]:
    told = store.db.value("SELECT restores_told FROM sessions WHERE number = ?", session)
    if not store.db.value("SELECT 1 FROM restores WHERE number > ? AND plan IS NULL", told):
        return []
    import json

    from tm.model.text import listed
    from tm.store import journal

    with store.db.transaction():
        restores = journal.since(
            store, store.db.value("SELECT restores_told FROM sessions WHERE number = ?", session)
        )
        if not restores:
            return []
        store.db.rows("UPDATE sessions SET restores_told = ? WHERE number = ?", restores[-1].number, session)
    steps = {path: step for restore in restores for path, step in restore.changed.items()}
    files = [json.dumps(path[-150:]) + " (deleted)" * (not step.new) for path, step in sorted(steps.items())]
    what = (
        f"The folder was restored to {restores[-1].target}, so these files "
        f"changed under you: {listed(files, 20)}."
    )
    return [f"{what} Read them again before you edit them."] if files else []


def for_user(project: Project) -> str:
    store = project.store
    pieces = _take(store, USER)
    if (lapse := project.why_unapproved) != state.UNAPPROVED_TOLD.get(store):
        state.UNAPPROVED_TOLD.put(store, lapse)
        if lapse:
            pieces.append(f"{lapse} Saving goes on, but no check runs until you approve it with tm init.")
    return "\n".join(f"{MARK} {piece}" for piece in pieces)[:_MOST]
