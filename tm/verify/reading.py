"""Which of a version's files its command read, learnt from access times.

That shows, in any language, when a test is still there but no longer runs. It is recorded as the tree and
one bit for each of its files.
"""

import base64
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from tm.model.save_point import EXECUTABLE, FILE
from tm.store.reader import Reader


class Reading:
    """Clears the files' access times after setup, to see which of them the command reads."""

    def __init__(self, copy: str, tree: str, files: list[str]) -> None:
        self._copy = os.path.realpath(copy)
        self._tree = tree
        self._files = files
        for _, path, status in self._present():
            with suppress(OSError):
                os.utime(path, ns=(0, status.st_mtime_ns), follow_symlinks=False)

    def finish(self) -> str:
        bits = bytearray(len(self._files))
        for position, _, status in self._present():
            bits[position] = bool(status.st_atime_ns)
        return f"{self._tree} {base64.b64encode(zlib.compress(bits)).decode()}"

    def _present(self) -> Iterator[tuple[int, str, os.stat_result]]:
        resolved = cache(os.path.realpath)
        for position, name in enumerate(self._files):
            folder = (path := f"{self._copy}/{name}").rpartition("/")[0]
            # A job may have put a link in a folder's place.
            if resolved(folder) == folder:
                with suppress(OSError):
                    yield position, path, os.lstat(path)


def tree_of(record: str) -> str:
    return record.split()[0]


def were_read(reader: Reader, record: str) -> dict[str, bool]:
    tree, packed = record.split()
    files = (path for path, entry in reader.walk(tree) if entry.kind in (FILE, EXECUTABLE))
    return dict(zip(files, map(bool, zlib.decompress(base64.b64decode(packed))), strict=True))
