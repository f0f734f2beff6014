"""A little disk space that tm holds back. With none at all, a database cannot be opened, even to delete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tm.store.home import Home

_BYTES = 512 << 10
_LOW = 4 * _BYTES


def keep(home: Home) -> None:
    """Set the space aside, if it is not yet and the disk can spare it."""
    with suppress(OSError):
        if not is_low(home):
            _fill(home, _BYTES)


@contextmanager
def lent(home: Home) -> Iterator[None]:
    """On a full disk, give the space up for a while. Taking it back lets the next gc have it too."""
    lent_bytes = 0
    with suppress(OSError):
        if is_low(home):
            lent_bytes = os.path.getsize(_path(home))
            os.unlink(_path(home))
    try:
        yield
    finally:
        with suppress(OSError):
            _fill(home, lent_bytes)


def _fill(home: Home, size: int) -> None:
    if size:
        with open(_path(home), "ab") as file:
            # Zeros would take no space on a disk that compresses.
            file.write(os.urandom(max(size - file.tell(), 0)))


def _path(home: Home) -> str:
    return os.path.join(home.path, "reserve")


def is_low(home: Home) -> bool:
    disk = os.statvfs(home.path)
    return disk.f_bavail * disk.f_frsize < _LOW
