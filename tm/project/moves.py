"""Find a watched file that is gone under its new name. A move is no loss."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from tm.capture import databases
from tm.capture.made import is_surely_made
from tm.model.backup import DATABASE, Watched

_MOST_LOOKED_AT = 50_000


def find_moved(root: str, gone: dict[str, Watched]) -> dict[str, str]:
    """Give the present path of each of these that is still in the project."""
    by_inode: dict[int, list[str]] = {}
    for path, was in gone.items():
        by_inode.setdefault(was.inode, []).append(path)
    found = {}
    for entry in islice(_walk(root), _MOST_LOOKED_AT):
        with suppress(OSError):
            for path in by_inode.get(entry.stat(follow_symlinks=False).st_ino, ()):
                if _is_the_same(entry, gone[path]):
                    found[path] = os.path.relpath(entry.path, root)
        if len(found) == len(gone):
            break
    return found


def _is_the_same(entry: os.DirEntry[str], was: Watched) -> bool:
    """A new file may be given the inode of a deleted one. A database is judged by its rows afterwards."""
    if was.what == DATABASE:
        return databases.is_main(databases.read_header(entry.path))
    return entry.stat(follow_symlinks=False).st_mtime_ns == was.modified


def _walk(root: str) -> Iterator[os.DirEntry[str]]:
    waiting = deque([root])
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and not is_surely_made(entry.name):
                    waiting.append(entry.path)
