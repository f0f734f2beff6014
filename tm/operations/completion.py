"""Shell completion: REFs and sessions, newest first. It creates nothing and reports no error."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from tm.model.errors import TmError
from tm.model.text import inert, one_line
from tm.project.locating import locate
from tm.store import events, save_points, sessions
from tm.store.home import Home
from tm.store.store import Store, open_store

_NAMES = {"latest": "the newest save point", "good": "the newest PASS", "now": "the folder as it is"}
_MOST = 50
_TROUBLE = TmError, OSError


def refs_starting(directory: str, environ: Mapping[str, str], typed: str) -> list[tuple[str, str]]:
    found = dict(_NAMES)
    with suppress(*_TROUBLE), _store(directory, environ) as store:
        for point in save_points.newest_first(store, proposed=True):
            found[str(point.number) if typed.isdecimal() else point.id] = point.note or point.trigger
        if typed.startswith("e"):
            latest = sessions.find(store, None)
            found |= {event.id: event.kind for event in events.of_session(store, latest.number)[::-1]}
    return _offers(found, typed)


def sessions_starting(directory: str, environ: Mapping[str, str], typed: str) -> list[tuple[str, str]]:
    found = {}
    with suppress(*_TROUBLE), _store(directory, environ) as store:
        found = {str(each.number): f"{each.agent} {each.id}" for each in sessions.newest_first(store)}
    return _offers(found, typed)


@contextmanager
def _store(directory: str, environ: Mapping[str, str]) -> Iterator[Store]:
    if not (store := open_store(locate(directory, environ), Home(environ))):
        raise TmError("Nothing has been saved.")
    with closing(store):
        yield store


def _offers(described: dict[str, str], typed: str) -> list[tuple[str, str]]:
    # Shells evaluate parts of a description, so it keeps only harmless characters.
    matching = [name for name in described if name.startswith(typed)][:_MOST]
    return [
        (name, "".join(c for c in one_line(inert(described[name]), 40) if c.isalnum() or c in " .,-_"))
        for name in matching
    ]
