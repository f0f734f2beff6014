"""A run's folders. Each is locked while in use, so one that is not locked was left by a killed tm."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tm.store.home import Home
from tm.store.locks import BusyError, acquire, locked
from tm_sandbox import backends, folders


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        acquire(descriptor, wait=0)
        try:
            yield
        finally:
            backends.clean_up(folder)
            folders.remove(folder)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(home: Home, preferred: str | None = None) -> Iterator[Path]:
    """A folder holding an empty `copy`, `home` and `tmp`, under the preferred name if that is free."""
    work = Path(home.work_folder)
    work.mkdir(0o700, exist_ok=True)
    with ExitStack() as stack:
        with locked(f"{work}.lock"):
            folder = work / (preferred or "")
            if folder.exists():
                folder = work / os.urandom(4).hex()
            folder.mkdir(0o700)
            stack.enter_context(_claimed(folder))
        for name in ("copy", "home", "tmp"):
            (folder / name).mkdir()
        yield folder


def sweep(home: Home) -> None:
    """Remove the folders that killed runs left behind."""
    work = Path(home.work_folder)
    with ExitStack() as abandoned, locked(f"{work}.lock"):
        for folder in work.iterdir():
            with suppress(BusyError, FileNotFoundError, NotADirectoryError):
                abandoned.enter_context(_claimed(folder))
