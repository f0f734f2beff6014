"""Small helpers for files on disk."""

import os
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 1 << 20


def read_small(path: str) -> bytes:
    """The start of a regular file; nothing for a pipe, or for a file that is gone or unreadable."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(MAX_BYTES)
    except OSError:
        return b""


def stamp(path: str) -> tuple[int, ...]:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def size_of(path: str | Path) -> int:
    """What a file or folder takes on disk."""
    total = 0
    with suppress(OSError):
        total = os.lstat(path).st_blocks * 512
        if not os.path.islink(path) and os.path.isdir(path):
            total += sum(size_of(os.path.join(path, name)) for name in os.listdir(path))
    return total
