"""Read one file for a save, without following links or waiting on pipes."""

import os
import stat
from typing import NamedTuple

from tm.capture import databases, rules
from tm.capture.rules import Action
from tm.model.files import read_small
from tm.model.reasons import Reason, Why
from tm.model.save_point import EXECUTABLE, FILE, LINK
from tm.model.settings import Settings
from tm.secrets import config_files, secret_files
from tm.secrets.redaction import holds_credential
from tm.store import reason_codes
from tm.store.store import Store
from tm.store.writer import Writer

# What became of a name. The scan cache holds one for every file, and can hold only plain values.
SAVED, LEFT_OUT, GAP, CONFIG, SUBFOLDER, GONE = "saved", "left out", "gap", "config", "subfolder", "gone"


class Fate(NamedTuple):
    what: str
    reason: str = ""
    """Why it is not saved, encoded as in the store."""
    kind: str = ""
    oid: str = ""
    mode: int = 0
    fingerprints: dict[str, str] | None = None
    """The fingerprint of each key, for a config file."""
    plain: dict[str, str] | None = None
    is_database: bool = False


def left_out(why: Reason) -> Fate:
    return Fate(LEFT_OUT, reason_codes.encode(why))


def gap(why: Reason) -> Fate:
    return Fate(GAP, reason_codes.encode(why))


UNREADABLE = gap(Reason(Why.UNREADABLE))
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def too_large(limit_mb: float) -> Reason:
    return Reason(Why.TOO_LARGE, f"{limit_mb:g}")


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
        self, folder: int, path: str, mode: int, action: Action, known: str | None, *, large: bool = False
    ) -> Fate:
        """Store a file, or say why not.

        `known` is the object that it held last time. With `large`, it has a tracked file's size limit.
        """
        name, limit_mb = path.rpartition("/")[2], self._rules.limit_mb(Action.TRACKED if large else action)
        if not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):
            return left_out(Reason(Why.SPECIAL_FILE))
        if action == Action.CONFIG:
            data = read_small(os.path.join(self._root, path))
            fingerprints, plain = config_files.summarise(data, self._store.key(), self._plain)
            return Fate(CONFIG, fingerprints=fingerprints, plain=plain)
        try:
            if stat.S_ISLNK(mode):
                kind, data = LINK, os.fsencode(os.readlink(name, dir_fd=folder))
            else:
                with open(os.open(name, _OPEN, dir_fd=folder), "rb") as file:
                    status = os.fstat(file.fileno())
                    if not stat.S_ISREG(mode := status.st_mode):
                        return left_out(Reason(Why.SPECIAL_FILE))
                    if status.st_size > limit_mb * 2**20:
                        return gap(too_large(limit_mb))
                    kind, data = (EXECUTABLE if mode & stat.S_IXUSR else FILE), file.read()
        except FileNotFoundError:
            return Fate(GONE)
        except OSError:
            return UNREADABLE
        doubtful = action == Action.UNTRACKED and kind != LINK
        if doubtful and (
            secret_files.secret_by_content(path, data) or self._copies_config(folder, path, data, not known)
        ):
            return left_out(Reason(Why.SECRET))
        oid = self._writer.add("blob", data, unless=known)
        return Fate(SAVED, kind=kind, oid=oid, mode=mode & 0o777, is_database=databases.is_main(data))

    def _copies_config(self, folder: int, path: str, data: bytes, new: bool) -> bool:
        """Say whether a file shares a credential with a config file beside it.

        That is so after `cp .env .env.example`, until the values are blanked. The copy is as often made
        the other way round, so only a line that is surely a credential counts.
        """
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
