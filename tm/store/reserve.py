"""A little disk space that tm holds back. With none at all, a database cannot be opened, even to delete."""

import os
from contextlib import suppress

from tm.store.home import Home

_BYTES = 512 << 10
_LOW = 4 * _BYTES


def keep(home: Home) -> None:
    """Set the space aside, if it is not yet and the disk can spare it."""
    path = os.path.join(home.path, "reserve")
    with suppress(OSError):
        if not os.path.exists(path) and not is_low(home):
            with open(path, "wb") as file:
                file.write(os.urandom(_BYTES))  # Zeros would take no space on a disk that compresses.


def release_if_low(home: Home) -> None:
    with suppress(OSError):
        if is_low(home):
            os.unlink(os.path.join(home.path, "reserve"))


def is_low(home: Home) -> bool:
    disk = os.statvfs(home.path)
    return disk.f_bavail * disk.f_frsize < _LOW
