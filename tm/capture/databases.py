"""What a SQLite database is on disk: its parts, how each is recognised, and whether it is open.

A database is named by the path of its main file. Committed rows may be only in the `-wal` beside it, and
a `-journal` may hold what is needed to roll a write back. SQLite applies either to whatever main file it
finds, so the parts must never come from different moments.
"""

import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_MAIN_HEADER = b"SQLite format 3\0"
_SIDE_HEADERS = {
    "-wal": (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"),
    "-journal": (b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7",),
    "-shm": ((3007000).to_bytes(4, "little"), (3007000).to_bytes(4, "big")),
}
SIDE_ENDINGS = tuple(_SIDE_HEADERS)
_OPEN = os.O_NOFOLLOW | os.O_NONBLOCK
# SQLite locks these bytes of the main file, and bytes 120 to 128 of the -shm.
_LOCKS_START, _LOCKS_LENGTH = 0x40000000, 512


def parts(database: str) -> list[str]:
    """List the paths that a database may have, its main file first."""
    return [database, *(database + ending for ending in SIDE_ENDINGS)]


def main_file(path: str) -> str:
    """Give the database that a path would be a part of, going by its name alone."""
    if not path.endswith(SIDE_ENDINGS):
        return path
    main = path.rpartition("-")[0]
    return main if os.path.basename(main) else path


def read_header(path: str) -> bytes | None:
    """Read enough of a file to recognise it. Gives None for anything but a readable regular file."""
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(os.open(path, os.O_RDONLY | _OPEN), "rb", buffering=0) as file:
                return file.read(len(_MAIN_HEADER))
    return None


def is_main(header: bytes | None) -> bool:
    """Say whether a file that starts with these bytes is a database's main file."""
    return header is not None and header.startswith(_MAIN_HEADER)


def is_side(path: str, header: bytes | None) -> bool:
    """Say whether a file has both the name and the header of a side file."""
    return header is not None and header.startswith(_SIDE_HEADERS.get(path[len(main_file(path)) :], ()))


def holds_no_rows(side: str) -> bool:
    """Say whether SQLite can do without a side file: it is empty, a spent journal, or the WAL's index."""
    header = read_header(side)
    if header is None or side.endswith("-wal"):
        return header == b""
    return not any(header[:8]) or (side.endswith("-shm") and is_side(side, header))


def open_files() -> set[str]:
    """List the files that processes have open. Only root is shown those of other users."""
    import psutil

    processes = psutil.process_iter(["open_files"])
    return {file.path for process in processes for file in process.info["open_files"] or ()}


def is_open(database: str, listed: set[str]) -> bool:
    """Say whether any process has a part of a database open. `listed` comes from `open_files`.

    That list misses other users and containers, so the kernel is asked about each part too.
    """
    for part in parts(database):
        if part in listed:
            return True
        with _opened(part, os.O_RDONLY) as descriptor:
            if descriptor is not None and (_is_locked(descriptor) or not _lease(descriptor)):
                return True
    return False


@contextmanager
def exclusive(database: str) -> Iterator[bool]:
    """Keep other processes from using a database. Yields False if one has it open already.

    The caller must not open the main file meanwhile: that would drop the lock, or wait on the lease.
    """
    if is_open(database, open_files()):
        yield False
        return
    with ExitStack() as held:
        descriptor = held.enter_context(_opened(database, os.O_RDWR))
        yield descriptor is None or (_lock(descriptor) and _lease(descriptor))


@contextmanager
def _opened(path: str, access: int) -> Iterator[int | None]:
    """Open a regular file, or yield None if there is none that can be opened."""
    descriptor = None
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            descriptor = os.open(path, access | _OPEN)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _is_locked(descriptor: int) -> bool:
    """Ask, without taking a lock, whether another process has one. An idle WAL connection does."""
    import struct

    if sys.platform == "darwin":
        layout, question, kind_at = "qqihh", (0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET), 3
    else:
        layout, question, kind_at = "hhqqi0q", (fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0), 0
    try:
        answer = fcntl.fcntl(descriptor, fcntl.F_GETLK, struct.pack(layout, *question))
    except OSError:  # This file system has no locks.
        return False
    return bool(struct.unpack(layout, answer)[kind_at] != fcntl.F_UNLCK)


def _lock(descriptor: int) -> bool:
    """Take SQLite's exclusive lock. Gives False if another process stands in the way."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, _LOCKS_LENGTH, _LOCKS_START)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def _lease(descriptor: int) -> bool:
    """Take a write lease until the file is closed. Gives False if anyone else has the file open.

    Only Linux has leases, and only for a file's owner. Where there are none, this objects to nothing.
    """
    if sys.platform == "linux":
        import signal

        try:
            # The holder is signalled when someone opens the file, and the default signal would kill it.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
    return True
