"""Compare the files that git cannot bring back with what they were like when the turn began."""

import os
from typing import NamedTuple

from tm.capture import databases
from tm.model.backup import CONFIG, DATABASE, FOLDER_OF_MANY, Harm, Watched
from tm.project.project import Project
from tm.secrets import config_files
from tm.secrets.names import is_secret_name
from tm.store import sqlite_files
from tm.store.watch_list import WatchList

ConfigKeys = dict[str, dict[str, str]]
"""A manifest's `config`: for each config file, each key's fingerprint."""


class Harmed(NamedTuple):
    harm: Harm
    names: tuple[str, ...] = ()
    """The tables or the keys that were lost."""


def find_all(project: Project, watching: WatchList, config: ConfigKeys) -> dict[str, Watched]:
    """Find the watched paths that have been harmed. This runs before and after every call that can write."""
    suspects = {path: Watched._make(row) for path, row in watching.special.items()}
    if gone := _gone_or_empty(project.root, watching.sizes):
        everything = watching.everything()
        suspects |= {path: everything[path] for path in gone}
    return {path: was for path, was in suspects.items() if harm_to(project, path, was, config)}


def _gone_or_empty(root: str, sizes: dict[str, int]) -> list[str]:
    found = []
    for path, size in sizes.items():
        try:
            if size and not os.lstat(f"{root}/{path}").st_size:
                found.append(path)
        except OSError:
            found.append(path)
    return found


def harm_to(project: Project, path: str, was: Watched, config: ConfigKeys) -> Harmed | None:
    """Say what has been lost of one path, if anything."""
    full = f"{project.root}/{path}"
    try:
        size = os.lstat(full).st_size
    except (FileNotFoundError, NotADirectoryError):
        return Harmed(Harm.DELETED)
    except OSError:
        return None
    if was.what == DATABASE:
        return _harm_to_database(project, full, was)
    if was.what == CONFIG and path in config:
        return _harm_to_keys(project, was.keys, config[path])
    # Programs empty their logs whenever they start.
    is_emptied = was.size and not size and was.what != FOLDER_OF_MANY and not path.endswith(".log")
    return Harmed(Harm.EMPTIED) if is_emptied else None


def _harm_to_database(project: Project, full: str, was: Watched) -> Harmed | None:
    filled = [name for name, (rows, _) in was.tables.items() if rows]
    if not filled or sqlite_files.stamp_with_logs(full) == was.stamp:
        return None
    header = databases.read_header(full)
    if header is not None and not databases.is_main(header):
        return Harmed(Harm.EMPTIED)
    try:
        shrunk = sqlite_files.shrunk_tables(full, was.tables, project.store.temporary())
    except OSError:
        return None  # It is too busy to tell now, and is looked at again after the next call.
    return Harmed(Harm.ROWS_LOST, tuple(shrunk)) if shrunk else None


def _harm_to_keys(project: Project, before: dict[str, str], now: dict[str, str]) -> Harmed | None:
    if before.items() <= now.items():
        return None
    were_set, are_set = (config_files.keys_with_values(each, project.store.key()) for each in (before, now))
    if dropped := tuple(sorted(set(were_set) - set(are_set))):
        return Harmed(Harm.KEYS_DROPPED, dropped)
    replaced = tuple(key for key in were_set if now[key] != before[key] and is_secret_name(key))
    return Harmed(Harm.SECRETS_REPLACED, replaced) if replaced else None
