"""Reach a path in the project's folder without following any link."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from tm.model.plan import Skip, WhySkipped
from tm.model.reasons import Reason, Why
from tm.model.save_point import LINK, Entry
from tm.store.writer import object_id

NAME_TAKEN = Skip(WhySkipped.REFUSED, detail=str(Reason(Why.NAME_TAKEN)))
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@contextmanager
def parent(root: str, path: str) -> Iterator[tuple[int, str]]:
    """Open the folder that holds a path. Yields its descriptor and the path's name in it."""
    *folders, name = path.split("/")
    descriptor = os.open(root, _FOLDER)
    try:
        for folder in folders:
            outer, descriptor = descriptor, os.open(folder, _FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor, name
    finally:
        os.close(descriptor)


def holds(root: str, path: str, entry: Entry | None) -> bool:
    """Say whether the path has these bytes now or, for None, is absent."""
    try:
        with parent(root, path) as (folder, name):
            mode = os.lstat(name, dir_fd=folder).st_mode
            if not entry or not (stat.S_ISLNK if entry.kind == LINK else stat.S_ISREG)(mode):
                return False
            if entry.kind == LINK:
                return object_id("blob", os.fsencode(os.readlink(name, dir_fd=folder))) == entry.oid
            with open(os.open(name, _FILE, dir_fd=folder), "rb") as file:
                return object_id("blob", file.read()) == entry.oid
    except OSError as error:
        return entry is None and error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
