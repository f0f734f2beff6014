"""Small helpers for files on disk."""

import os
from contextlib import suppress

MAX_BYTES = 1 << 20


def read_small(path: str) -> bytes:
    """Read the first megabyte of a regular file. Gives nothing for any other, or an unreadable one."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(MAX_BYTES)
    except OSError:
        return b""


def stamp(path: str) -> tuple[int, ...]:
    """Give a value that changes whenever the file does. It is empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def size_of(path: str | os.PathLike[str]) -> int:
    """Measure what a file or folder takes on disk."""
    total = 0
    with suppress(OSError):
        total = os.lstat(path).st_blocks * 512
        if not os.path.islink(path) and os.path.isdir(path):
            total += sum(size_of(os.path.join(path, name)) for name in os.listdir(path))
    return total
