"""Compare the files that git cannot bring back with what they were like when the turn began."""

import os
from contextlib import suppress
from typing import NamedTuple

from tm.capture import databases
from tm.model.backup import CONFIG, DATABASE, FOLDER_OF_MANY, Harm, Loss, Watched
from tm.project.project import Project
from tm.secrets import config_files
from tm.secrets.names import is_secret_name
from tm.store import sqlite_files
from tm.store.watch_list import WatchList

_LONG_FILE = 100
"""Bytes. A shorter file is mostly a marker or a counter, which shrinks for no reason."""

ConfigKeys = dict[str, dict[str, str]]
"""A manifest's `config`: for each config file, each key's fingerprint."""


class Harmed(NamedTuple):
    harm: Harm
    names: tuple[str, ...] = ()
    """The tables or the keys that were lost."""


def find_all(project: Project, watching: WatchList, config: ConfigKeys) -> dict[str, tuple[Watched, Harmed]]:
    """Find the watched paths that have been harmed. This runs before and after every call that can write."""
    suspects = {path: Watched._make(row) for path, row in watching.special.items()}
    if gone := _gone_or_shrunk(project.root, watching.sizes):
        everything = watching.everything()
        suspects |= {path: everything[path] for path in gone}
    return {
        path: (was, harmed)
        for path, was in suspects.items()
        if (harmed := harm_to(project, path, was, config))
    }


def _gone_or_shrunk(root: str, sizes: dict[str, int]) -> list[str]:
    found = []
    for path, size in sizes.items():
        try:
            if size and os.lstat(f"{root}/{path}").st_size * 4 < size:
                found.append(path)
        except OSError:
            found.append(path)
    return found


def what_remains(project: Project, loss: Loss, config: ConfigKeys) -> Loss | None:
    """Give a loss without the tables or keys that are back, or None if all of it is mended."""
    try:
        harmed = _harm(project, loss.path, loss.was, config)
    except OSError:
        return loss
    if not harmed:
        return None
    if harmed.harm != loss.harm or not loss.names:
        return loss
    names = tuple(name for name in loss.names if name in harmed.names)
    return loss._replace(names=names) if names else None


def harm_to(project: Project, path: str, was: Watched, config: ConfigKeys) -> Harmed | None:
    """Say what has been lost of one path, if anything."""
    with suppress(OSError):  # A database that is too busy to tell is looked at again after the next call.
        return _harm(project, path, was, config)
    return None


def _harm(project: Project, path: str, was: Watched, config: ConfigKeys) -> Harmed | None:
    full = f"{project.root}/{path}"
    try:
        size = os.lstat(full).st_size
    except (FileNotFoundError, NotADirectoryError):
        return Harmed(Harm.DELETED)
    if was.what == DATABASE:
        return _harm_to_database(project, full, was)
    if was.what == CONFIG and path in config:
        return _harm_to_keys(project, was.keys, config[path])
    if was.what == FOLDER_OF_MANY or size * 4 >= was.size:
        return None
    if not size:
        return Harmed(Harm.EMPTIED)
    return Harmed(Harm.SHRUNK) if was.size >= _LONG_FILE else None


def _harm_to_database(project: Project, full: str, was: Watched) -> Harmed | None:
    is_filled = any(rows for rows, *_ in was.tables.values())
    if not is_filled or sqlite_files.stamp_with_logs(full) == was.stamp:
        return None
    header = databases.read_header(full)
    if header is not None and not databases.is_main(header):
        return Harmed(Harm.EMPTIED)
    shrunk = sqlite_files.shrunk_tables(full, was.tables, project.store.temporary())
    return Harmed(Harm.ROWS_LOST, tuple(shrunk)) if shrunk else None


def _harm_to_keys(project: Project, before: dict[str, str], now: dict[str, str]) -> Harmed | None:
    if before.items() <= now.items():
        return None
    were_set, are_set = (config_files.keys_with_values(each, project.store.key()) for each in (before, now))
    if dropped := tuple(sorted(set(were_set) - set(are_set))):
        return Harmed(Harm.KEYS_DROPPED, dropped)
    replaced = tuple(key for key in were_set if now[key] != before[key] and is_secret_name(key))
    return Harmed(Harm.SECRETS_REPLACED, replaced) if replaced else None
