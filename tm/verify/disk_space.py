"""Tell whether the disk that holds a run filled up during it."""

import os
import re
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

from tm.verify.log import Log

_INTERVAL = 0.02
_FULL = 64 << 10
_NEARLY_FULL = 64 << 20
"""What a quick disk can write between two looks. A program that fails often frees what it wrote."""
_BYTES_OF_A_FILE = 64 << 10
"""A disk is also full when it can hold no more files, so each that it still can counts as this much."""
_COMPLAINT = re.compile(
    r"No space left on device|ENOSPC|disk (?:is )?full|Disk quota exceeded|not enough space", re.IGNORECASE
)


class DiskWatch:
    """Notes the least free space while it is entered."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._least = _NEARLY_FULL
        self._stop = Event()
        self._thread = Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._look()

    def filled_up(self, log: Log) -> bool:
        """Say whether the disk was seen full, or nearly so with a complaint in the log.

        The log alone proves nothing: a test of a project's own error handling prints the same words.
        """
        return self._least < _FULL or (self._least < _NEARLY_FULL and bool(_COMPLAINT.search(log.text(str))))

    def _watch(self) -> None:
        while not self._stop.wait(_INTERVAL):
            self._look()

    def _look(self) -> None:
        with suppress(OSError):
            disk = os.statvfs(self._folder)
            # Some file systems count no blocks or no files. Root may use the blocks that are held in reserve.
            if disk.f_blocks:
                blocks = disk.f_bavail if os.geteuid() else disk.f_bfree
                self._least = min(self._least, blocks * disk.f_frsize)
            if disk.f_files:
                self._least = min(self._least, disk.f_ffree * _BYTES_OF_A_FILE)
