"""Read one file for a save, without following links or waiting on pipes."""

import os
import stat
from typing import Any

from tm.capture import rules
from tm.model.files import read_small
from tm.model.save_point import EXECUTABLE, FILE, LINK
from tm.model.settings import Settings
from tm.secrets import config_files, secret_files
from tm.secrets.redaction import holds_credential
from tm.store.store import Store
from tm.store.writer import Writer

SAVED, LEFT_OUT, GAP, CONFIG, SUBFOLDER, GONE = range(6)
Fate = tuple[Any, ...]
"""(SAVED, kind, oid, permissions), (LEFT_OUT, why), (GAP, why), (CONFIG, fingerprints, plain values),
(SUBFOLDER, permissions) or (GONE,). Plain tuples, because the cache holds one for every file."""

UNREADABLE = "unreadable"
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def too_large(limit_mb: float) -> str:
    return f"larger than {limit_mb:g} MB"


class FileReader:
    def __init__(
        self, root: str, store: Store, settings: Settings, deciding: rules.Rules, writer: Writer
    ) -> None:
        self._root = root
        self._store = store
        self._plain = settings.plain
        self._rules = deciding
        self._writer = writer

    def read(
        self, folder: int, path: str, mode: int, action: str, limit_mb: float, known: str | None
    ) -> Fate:
        """`known` is the object that the path held last time, which need not be stored again."""
        name = path.rpartition("/")[2]
        if not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):
            return LEFT_OUT, "special file"
        if action == rules.CONFIG:
            data = read_small(os.path.join(self._root, path))
            return CONFIG, *config_files.summarise(data, self._store.key(), self._plain)
        try:
            if stat.S_ISLNK(mode):
                kind, data = LINK, os.fsencode(os.readlink(name, dir_fd=folder))
            else:
                with open(os.open(name, _OPEN, dir_fd=folder), "rb") as file:
                    status = os.fstat(file.fileno())
                    if not stat.S_ISREG(mode := status.st_mode):
                        return LEFT_OUT, "special file"
                    if status.st_size > limit_mb * 2**20:
                        return GAP, too_large(limit_mb)
                    kind, data = (EXECUTABLE if mode & stat.S_IXUSR else FILE), file.read()
        except FileNotFoundError:
            return (GONE,)
        except OSError:
            return GAP, UNREADABLE
        doubtful = action == rules.UNTRACKED and kind != LINK
        if doubtful and (
            secret_files.secret_by_content(path, data) or self._copies_config(folder, path, data, not known)
        ):
            return LEFT_OUT, secret_files.SECRET
        return SAVED, kind, self._writer.add("blob", data, unless=known), mode & 0o777

    def _copies_config(self, folder: int, path: str, data: bytes, new: bool) -> bool:
        """As after `cp .env .env.example`, before the values are blanked. The copy is as often the other
        way round, so only a line that is surely a credential counts."""
        holder, name = os.path.split(path)
        if not name.lstrip(".").startswith("env") or name.endswith(secret_files.SOURCE_ENDINGS):
            return False
        beside = (os.path.join(holder, other) for other in os.listdir(folder) if other != name)
        configs = (read_small(f"{self._root}/{p}") for p in filter(self._rules.classifier.is_config, beside))
        return any(
            holds_credential(line.decode(errors="replace"))
            for config in configs
            if new or config == data
            for line in set(config.splitlines()).intersection(data.splitlines())
        )
