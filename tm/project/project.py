"""Find the project a folder belongs to, and work out which settings hold."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from tm import __version__
from tm.model.errors import ConfigError, NoProjectError, UsageError
from tm.model.files import read_small
from tm.model.settings import FILE_NAME, Approval, Settings, settings_from_json
from tm.store import home
from tm.store.store import Store, create_store, open_store


class Project:
    def __init__(self, root: str, store: Store) -> None:
        self.root = root
        self.store = store
        self.session: str | None = None
        """The agent session that `ev-N` counts in; by default the latest."""
        self.file = os.path.join(root, FILE_NAME)

    @cached_property
    def approval(self) -> Approval | None:
        stored = self.store.db.get("approval")
        return Approval(stored[0], stored[1], settings_from_json(stored[2])) if stored else None

    @cached_property
    def _written(self) -> tuple[Settings, str] | ConfigError | None:
        """The file's settings and their hash, from a cache while the file is unchanged."""
        if not os.path.isfile(self.file):
            return None
        source = read_small(self.file)
        key = [__version__, source.hex()]
        cached = self.store.db.get("settings")
        if not cached or cached[0] != key:
            from tm.config.keys import approval_hash
            from tm.config.parse import parse

            try:
                settings = parse(source)
            except ConfigError as error:
                return error
            self.store.db.put("settings", cached := [key, settings._asdict(), approval_hash(settings)])
        return settings_from_json(cached[1]), cached[2]

    def written(self) -> tuple[Settings, str] | None:
        """What the file says now, and its hash. Raises if it is invalid."""
        if isinstance(self._written, ConfigError):
            raise self._written
        return self._written

    @property
    def lapse(self) -> str | None:
        """Why no check may run, if none may."""
        match self._written:
            case None:
                return f"{FILE_NAME} is {'gone' if self.approval else 'missing'}."
            case ConfigError():
                return self._written.message
            case (Settings(command=""), _):
                return f"{FILE_NAME} sets no check command."
            case _ if not self.approval:
                return "The check is not approved on this computer."
            case (_, hash) if hash != self.approval.hash:
                return f"{FILE_NAME} has changed since it was approved."
        return None

    @property
    def settings(self) -> Settings:
        """The settings in force: an edit that is not approved can neither stop saving nor store a secret."""
        if self.approval and self.lapse:
            return self.approval.settings
        if isinstance(self._written, ConfigError) and (last_valid := self.store.db.get("settings")):
            settings = settings_from_json(last_valid[1])
        else:
            settings = (self.written() or (Settings(),))[0]
        return settings if self.approval else settings.sparing_secrets()

    @property
    def check_key(self) -> str:
        """Names the check whose verdicts are the project's own."""
        if self.approval:
            return self.approval.hash
        return self._written[1] if isinstance(self._written, tuple) else ""


def absolute(directory: str) -> str:
    try:
        return home.real(directory)
    except FileNotFoundError:
        # The working folder was deleted under the shell, which still knows its name.
        return home.real(os.path.join(os.environ.get("PWD", "/"), directory))


def find_root(directory: str) -> str | None:
    """The nearest folder at or above this one that has a store or a timemachine.yml."""
    folder = absolute(directory)
    while home.owner(home.store_folder(folder)) != folder and not os.path.isfile(f"{folder}/{FILE_NAME}"):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def locate(directory: str) -> str:
    root = find_root(directory)
    if root != absolute(directory) and not os.path.isdir(directory) and (not root or os.path.isdir(root)):
        raise UsageError(f"{directory} is not a folder.")
    if not root:
        raise NoProjectError("This folder is not set up for Time Machine.", "Run tm init in the project.")
    return root


def keep_off_path(root: str) -> None:
    """An activated .venv/bin is the agent's to write, so tm must not take its `git` or `bwrap` from there."""
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    outside = (
        e for e in entries if e.startswith("/") and not f"{os.path.realpath(e)}/".startswith(f"{root}/")
    )
    os.environ["PATH"] = os.pathsep.join(outside)


@contextmanager
def open_project(root: str, *, reading: bool = True) -> Iterator[Project]:
    """While `reading`, gc deletes nothing."""
    keep_off_path(root)
    store = open_store(root) or create_store(root)
    try:
        if reading:
            with store.lock("use", shared=True):
                yield Project(root, store)
        else:
            yield Project(root, store)
    finally:
        store.db.close()


def relink_command(root: str) -> str | None:
    """If a store's project is gone and this one looks like it, the command that joins them."""
    import shlex

    gone = [path for path in home.all_stores() if not os.path.isdir(path)]
    likely = [path for path in gone if os.path.basename(path) == os.path.basename(root)] or gone * (
        len(gone) == 1
    )
    return f"tm projects relink {shlex.quote(likely[0])}" if likely and os.path.isdir(root) else None
