"""Ask for a check in the background. There is one at a time for a project, and the newest request wins."""

import time
from typing import NamedTuple

from tm.config import preferences
from tm.model.errors import ConfigError
from tm.project.background import start_in_background
from tm.project.project import Project
from tm.store.home import tm_home
from tm.store.store import Store

_LONGEST_WAIT = 50


class Request(NamedTuple):
    point: int
    session: int | None
    """None if no agent is to be told."""
    since: int | None
    """The save point where the work began."""
    time: float


def wanted(store: Store) -> Request | None:
    """The newest request, unless it has been answered."""
    stored = store.db.get("check_wanted")
    return Request(*stored) if stored and stored != store.db.get("check_answered") else None


def mark_answered(store: Store, request: Request) -> None:
    store.db.put("check_answered", request)


def start(project: Project) -> None:
    start_in_background("hook", "work", "-C", project.root)


def request_check(
    project: Project, point: int, session: int | None = None, since: int | None = None, *, wait: bool = False
) -> None:
    if project.lapse:
        return
    store = project.store
    with store.db.transaction():
        # An unanswered request's work is part of this one's, and its agent is still owed the news.
        if earlier := wanted(store):
            session, since = session or earlier.session, earlier.since or since
        if not earlier or (earlier.point, earlier.session) != (point, session):
            store.db.put("check_wanted", Request(point, session, since, time.time()))
    start(project)
    deadline = time.monotonic() + (_wait_seconds() if wait else 0)
    while time.monotonic() < deadline and wanted(store):
        time.sleep(0.05)


def _wait_seconds() -> float:
    try:
        return min(preferences.load(tm_home()).wait_seconds, _LONGEST_WAIT)
    except ConfigError:
        return preferences.Preferences().wait_seconds
