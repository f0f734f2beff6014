"""Notice when a turn destroys something that git cannot bring back, and which call did it."""

import time

from tm.model.backup import Loss
from tm.project import harm
from tm.project.project import Project
from tm.project.saving import Saved
from tm.store import event_log, watch_list
from tm.store.watch_list import LOSSES

KEPT_SECONDS = 7 * 86400


def begin_turn(project: Project, saved: Saved, moment: float | None = None) -> None:
    """Make the backups, and watch from here on. What the user did between turns is no loss."""
    moment = moment or time.time()
    if running := event_log.running_writers(project.store):
        session, _ = running[0]
        notice(project, saved, session, moment)
    _back_up(project, saved, moment)


def _back_up(project: Project, saved: Saved, moment: float) -> None:
    from tm.project.backing_up import back_up  # Most hooks do not need it.

    back_up(project, saved, moment)


def notice(project: Project, saved: Saved, session: int, now: float, ended_call: int | None = None) -> None:
    """Record what has been destroyed since the last look. It is put down to the calls that are running."""
    store = project.store
    if not (watching := watch_list.load(store)):
        _back_up(project, saved, now)  # No turn has begun here, as in a worktree just entered.
        return
    harmed = harm.find_all(project, watching, saved.manifest.config)
    if not harmed and not LOSSES.get(store):
        return
    with store.db.transaction():
        recorded = LOSSES.get(store)
        # One that was mended within its turn, as a file that a tool deletes and writes again, is forgotten.
        losses = [
            loss
            for loss in recorded
            if loss.time > now - KEPT_SECONDS
            and (loss.watched_since != watching.since or loss.path in harmed)
        ]
        known = {loss.path for loss in losses if loss.watched_since == watching.since}
        if new := sorted(harmed.keys() - known):
            calls = [(session, ended_call)] if ended_call else []
            calls += event_log.running_writers(store)
            owner, event = calls[0] if calls else (session, event_log.last_number(store, session))
            losses += [Loss(path, harmed[path], watching.since, now, owner, calls, event) for path in new]
        if losses != recorded:
            LOSSES.put(store, losses)


def tell_user(project: Project, saved: Saved) -> None:
    """Leave news of the losses that the user has not heard of."""
    store = project.store
    if all(loss.told for loss in LOSSES.get(store)):
        return
    from tm.sessions import loss_report, news

    with store.db.transaction():
        losses = LOSSES.get(store)
        LOSSES.put(store, [loss._replace(told=True) for loss in losses])
    untold = [loss for loss in losses if not loss.told]
    for sentence in loss_report.in_words(loss_report.standing(project, untold, saved.manifest.config)):
        news.tell_user(store, sentence)
