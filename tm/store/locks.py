"""File locks. They are `flock`, so a killed process leaves none behind."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tm.model.errors import TmError


class BusyError(TmError):
    pass


@contextmanager
def locked(path: str, *, shared: bool = False, wait: float | None = None) -> Iterator[None]:
    """Hold a lock on a file, which is created if need be. Give up after `wait` seconds."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        acquire(descriptor, shared=shared, wait=wait)
        yield
    finally:
        os.close(descriptor)


def acquire(descriptor: int, *, shared: bool = False, wait: float | None = None) -> None:
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if wait is None:
        fcntl.flock(descriptor, kind)
        return
    deadline = time.monotonic() + wait
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise BusyError("Another tm is using this project.", "Try again when it has ended.") from None
            time.sleep(0.01)
