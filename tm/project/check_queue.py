"""Ask for a check in the background. There is one at a time, and of those that wait the newest wins."""

import os
import time

from tm.config import preferences
from tm.model.errors import ConfigError
from tm.project.background import start_in_background
from tm.project.project import Project
from tm.store import runs, state
from tm.store.state import Activity, CheckRequest
from tm.store.store import Store

SLOW_SECONDS = 10
"""Before a check that takes this long, its likeliest tests are tried."""
_LONGEST_WAIT = 50


def wanted(store: Store) -> CheckRequest | None:
    """The newest request, unless it has been answered."""
    stored = state.CHECK_WANTED.get(store)
    return stored if stored != state.CHECK_ANSWERED.get(store) else None


def mark_answered(store: Store, request: CheckRequest) -> None:
    state.CHECK_ANSWERED.put(store, request)


def end_early_look(store: Store, request: CheckRequest) -> None:
    """Say that no news of this request is to be expected soon, beyond what has been posted."""
    state.EARLY_LOOK_OVER.put(store, request)


def note_activity(store: Store, request: CheckRequest, doing: str) -> None:
    """Record what this process is doing about a request, for `tm status`."""
    state.CHECK_RUNNING.put(store, Activity(os.getpid(), request.point, doing, time.time()))


def start(project: Project) -> None:
    start_in_background(project.home, "hook", "work", "-C", project.root)


def request_check(
    project: Project, point: int, session: int | None = None, since: int | None = None, *, wait: bool = False
) -> None:
    """Queue a check of a save point. With `wait`, `wait_for_answers` will wait for it."""
    if project.why_unapproved:
        return
    store = project.store
    with store.db.transaction():
        # An unanswered request's work is part of this one's, and its agent is still owed the news.
        if earlier := wanted(store):
            session, since = session or earlier.session, earlier.since or since
        if not earlier or (earlier.point, earlier.session) != (point, session):
            state.CHECK_WANTED.put(store, CheckRequest(point, session, since, time.time()))
    start(project)
    project.awaits_check = project.awaits_check or wait


def wait_for_answers(projects: list[Project]) -> None:
    """Wait a few seconds in all for the checks that a turn asked for, or for a slow one's early news."""
    asked = [project for project in projects if project.awaits_check]
    seconds = _wait_seconds(asked[0]) if asked else 0
    awaited = [each for each in asked if runs.usual_seconds(each.store, each.check_key) < seconds]
    slow = [each for each in asked if each not in awaited and _may_have_early_news(each, seconds)]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (
        any(wanted(project.store) for project in awaited) or any(_looks_early(p.store) for p in slow)
    ):
        time.sleep(0.05)


def _may_have_early_news(project: Project, seconds: float) -> bool:
    store = project.store
    is_slow = runs.usual_seconds(store, project.check_key) >= SLOW_SECONDS
    return is_slow and state.EARLY_LOOK_SECONDS.get(store) < seconds


def _looks_early(store: Store) -> bool:
    """Say whether the newest request's likeliest tests are being tried, or are about to be."""
    request, running = wanted(store), state.CHECK_RUNNING.get(store)
    if not request or state.EARLY_LOOK_OVER.get(store) == request:
        return False
    answered = state.CHECK_ANSWERED.get(store)  # What still runs for an answered request gives way.
    return not running or running.point in (request.point, answered and answered.point)


def _wait_seconds(project: Project) -> float:
    try:
        return min(preferences.load(project.home.path).wait_seconds, _LONGEST_WAIT)
    except ConfigError:
        return preferences.Preferences().wait_seconds
