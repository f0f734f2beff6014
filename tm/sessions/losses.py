"""Notice when a turn destroys something that git cannot bring back, and which call did it."""

import time

from tm.model.backup import Harm, Loss, Watched
from tm.project import harm
from tm.project.harm import ConfigKeys, Harmed
from tm.project.project import Project
from tm.project.saving import Saved
from tm.store import event_log, sessions, watch_list
from tm.store.watch_list import LOSSES, MOVES

KEPT_SECONDS = 7 * 86400
_ABANDONED_SECONDS = 3600
"""A session whose agent was killed never ends."""


def begin_turn(project: Project, saved: Saved, moment: float | None = None) -> None:
    """Make the backups, and watch from here on. What the user did between turns is no loss.

    A hook gives the `moment` when it began, and does not wait for more than the first of the copies.
    """
    now = moment or time.time()
    if running := event_log.running_writers(project.store):
        session, _ = running[0]
        notice(project, saved, session, now)
    standing(project, saved.manifest.config)
    _back_up(project, saved, now, wait=not moment)


def _back_up(project: Project, saved: Saved, moment: float, *, wait: bool) -> None:
    from tm.project.backing_up import back_up  # Most hooks do not need it.

    back_up(project, saved, moment, wait=wait)
    if MOVES.get(project.store):
        MOVES.put(project.store, {})


def standing(project: Project, config: ConfigKeys) -> list[Loss]:
    """Give the past week's losses that are not mended, and forget the others for good."""
    store, oldest = project.store, time.time() - KEPT_SECONDS
    recorded = LOSSES.get(store)
    remains = {
        (loss.path, loss.time): harm.what_remains(project, loss, config) if loss.time > oldest else None
        for loss in recorded
    }
    if list(remains.values()) == recorded:
        return recorded
    with store.db.transaction():  # Another hook may have added or told one meanwhile.
        losses = [
            loss._replace(names=rest.names)
            for loss in LOSSES.get(store)
            if (rest := remains.get((loss.path, loss.time), loss))
        ]
        LOSSES.put(store, losses)
    return losses


def notice(project: Project, saved: Saved, session: int, now: float, ended_call: int | None = None) -> None:
    """Record what has been destroyed since the last look. It is put down to the calls that are running."""
    store, config = project.store, saved.manifest.config
    if not (watching := watch_list.load(store)):
        _back_up(project, saved, now, wait=False)  # No turn has begun here, as in a worktree just entered.
        return
    harmed, before = harm.find_all(project, watching, config), LOSSES.get(store)
    if not harmed and not before:
        return
    deleted = {
        loss.path for loss in before if (loss.watched_since, loss.harm) == (watching.since, Harm.DELETED)
    }
    _follow_moves(project, harmed, deleted, config)
    with store.db.transaction():
        recorded = LOSSES.get(store)
        # One that was mended within its turn, as a file that a tool deletes and writes again, is forgotten.
        losses = [loss for loss in recorded if loss.watched_since != watching.since or loss.path in harmed]
        known: dict[str, list[Loss]] = {}
        for loss in losses:
            if loss.watched_since == watching.since:
                known.setdefault(loss.path, []).append(loss)
        news = {path: _beyond(known.get(path, []), found) for path, (_, found) in sorted(harmed.items())}
        if any(news.values()):
            calls = [(session, ended_call)] if ended_call else []
            calls += event_log.running_writers(store)
            owner, event = calls[0] if calls else (session, event_log.last_number(store, session))
            losses += [
                Loss(path, harmed[path][0], new.harm, new.names, watching.since, now, owner, calls, event)
                for path, new in news.items()
                if new
            ]
        if losses != recorded:
            LOSSES.put(store, losses)


def _beyond(known: list[Loss], harmed: Harmed) -> Harmed | None:
    """Give the part of the harm to a path that earlier calls of the turn do not account for."""
    harms = {loss.harm for loss in known}
    if Harm.DELETED in harms or (Harm.EMPTIED in harms and harmed.harm != Harm.DELETED):
        return None
    if not harmed.names:
        return None if harmed.harm in harms else harmed
    names = tuple(name for name in harmed.names if not any(name in loss.names for loss in known))
    return harmed._replace(names=names) if names else None


def _follow_moves(
    project: Project, harmed: dict[str, tuple[Watched, Harmed]], deleted: set[str], config: ConfigKeys
) -> None:
    """Judge each file that was only moved by what it is like under its new name. `deleted` were not."""
    gone = {
        path: was for path, (was, how) in harmed.items() if how.harm == Harm.DELETED and path not in deleted
    }
    if not gone:
        return

    def follow(moves: dict[str, str]) -> None:
        for path in gone.keys() & moves.keys():
            if not (found := harm.harm_to(project, moves[path], gone[path], config)):
                del harmed[path], gone[path]
            elif found.harm != Harm.DELETED and path in known:
                harmed[path] = gone.pop(path), found

    follow(known := MOVES.get(project.store))
    if gone:
        from tm.project.moves import find_moved

        follow(moves := find_moved(project.root, gone))
        if moved := {path: new for path, new in moves.items() if path not in harmed}:
            MOVES.put(project.store, known | moved)


def tell_user(project: Project, session: int) -> None:
    """Leave news of this session's losses, and of those whose own session is over."""
    store = project.store
    if all(loss.told for loss in LOSSES.get(store)):
        return
    from tm.sessions import loss_report, news

    others_at_work = {
        other.number
        for other in sessions.newest_first(store)
        if other.number != session and not other.ended and other.last_seen > time.time() - _ABANDONED_SECONDS
    }
    with store.db.transaction():
        losses = LOSSES.get(store)
        LOSSES.put(
            store, [each._replace(told=each.told or each.session not in others_at_work) for each in losses]
        )
    untold = [loss for loss in losses if not loss.told and loss.session not in others_at_work]
    for sentence in loss_report.in_words(loss_report.describe(project, untold)):
        news.tell_user(store, sentence)
