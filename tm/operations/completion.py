"""REFs for the shell to offer."""

import sqlite3
from contextlib import closing, suppress

from tm.model.errors import TmError
from tm.model.text import inert, one_line
from tm.operations.project import find_root
from tm.store import events, save_points
from tm.store.store import open_store

_NAMES = {"latest": "the newest save point", "good": "the newest PASS", "now": "the folder as it is"}
_MOST = 50


def refs_starting(directory: str, typed: str) -> list[tuple[str, str]]:
    """Each with a description, newest first. It creates nothing and reports no error."""
    found = dict(_NAMES)
    with suppress(TmError, OSError, sqlite3.Error):
        if (root := find_root(directory)) and (store := open_store(root)):
            with closing(store.db):
                for point in save_points.newest_first(store, proposed=True):
                    found[str(point.number) if typed.isdecimal() else point.id] = point.note or point.trigger
                if typed.startswith("e"):
                    found |= {
                        e.id: e.kind
                        for e in events.of_session(store, events.find_session(store, None).number)[::-1]
                    }
    # Shells evaluate parts of a description, so it keeps only harmless characters.
    matching = [ref for ref in found if ref.startswith(typed)][:_MOST]
    return [
        (ref, "".join(c for c in one_line(inert(found[ref]), 40) if c.isalnum() or c in " .,-_"))
        for ref in matching
    ]
