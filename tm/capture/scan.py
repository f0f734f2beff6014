"""Walk the project and store what changed.

Every name is looked at on every scan. A folder whose names all have the size, inode, mtime and ctime
they had last time costs nothing more than that.
"""

import hashlib
import marshal
import os
import stat
import time
from collections import Counter
from contextlib import ExitStack
from operator import attrgetter
from typing import Any, NamedTuple

from tm import git
from tm.capture import rules
from tm.capture.cache import ScanCache
from tm.capture.files import CONFIG, GAP, GONE, LEFT_OUT, SAVED, SUBFOLDER, UNREADABLE, Fate, FileReader
from tm.capture.repository import Repository
from tm.capture.rules import Decision, Rules, Scope
from tm.model.files import read_small
from tm.model.save_point import FOLDER, LINK, USUAL_MODES, Manifest
from tm.model.settings import Settings
from tm.store import state
from tm.store.store import Store
from tm.store.writer import Writer

_Stamp = tuple[int, int, int, int, int]
_stamp = attrgetter("st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")
_Names = dict[str, tuple[_Stamp | None, bool, Decision, Fate]]
"""For each name: its stamp if that can be trusted, whether it is a folder, the decision, the fate."""
_MAX_DEPTH = 200
_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class _Folder(NamedTuple):
    listing: bytes
    """The names and stamps; empty if any stamp cannot be trusted."""
    rules: bytes
    names: bytes
    """_Names, kept packed: most folders never need it."""
    subfolders: dict[str, tuple[str, int]]
    """The ones to enter, each with its inherited reason and permissions."""
    unsaved: dict[str, Fate]
    modes: dict[tuple[str, int], int]
    """How many files there are of each kind and permissions."""
    children: dict[str, str]
    tree: str | None


class Scan:
    def __init__(self, root: str, store: Store, settings: Settings, writer: Writer, cache: ScanCache) -> None:
        self._root = root
        self._store = store
        self._writer = writer
        self._old = cache.folders
        self._once_ignored = state.ONCE_IGNORED.get(store)
        self._rules = Rules(settings, set(self._once_ignored))
        self._files = FileReader(root, store, settings, self._rules, writer)
        self._cleanup = ExitStack()
        self._started = time.time_ns()
        self._unsaved: dict[str, Fate] = {}
        self._folder_modes: dict[str, int] = {}
        self._git_folders: set[str] = set()
        self._empty: list[str] = []
        self.cache = ScanCache({}, dict(cache.git))

    def run(self, trigger: str) -> Manifest:
        with self._cleanup:
            repository = self._repository(self._root, *(git.enclosing(self._root) or (self._root, None)))
            if repository.hides_folder():
                repository = self._repository(self._root, self._root, None)
            descriptor = os.open(self._root, _OPEN_FOLDER)
            self._cleanup.callback(os.close, descriptor)
            key = repository.key + os.fsencode("\0".join(self._once_ignored))
            tree = self._visit(descriptor, "", os.listdir(descriptor), [("", repository)], key, "")
            git_state = repository.state()
        usual, modes = self._modes()
        unsaved = sorted(self._unsaved.items())
        configs = [(path, fate) for path, fate in unsaved if fate[0] == CONFIG]
        return Manifest(
            tree=tree or self._writer.tree({}),
            usual_modes=usual,
            modes=modes,
            empty_folders=sorted(self._empty),
            gaps={path: fate[1] for path, fate in unsaved if fate[0] == GAP},
            config={path: fate[1] for path, fate in configs},
            plain={
                key: value for _, fate in sorted(configs, key=_precedence) for key, value in fate[2].items()
            },
            left_out={
                path: rules.CONFIG_FILE if fate[0] == CONFIG else fate[1]
                for path, fate in unsaved
                if fate[0] in (LEFT_OUT, CONFIG)
            },
            time=time.time(),
            trigger=trigger,
            git=git_state,
        )

    def _repository(self, folder: str, top: str, git_dir: str | None) -> Repository:
        repository = Repository(self._store, self.cache.git, folder, top, git_dir)
        self._cleanup.callback(repository.close)
        for own in (git_dir, git.common_dir(git_dir)) if git_dir else ():
            self._git_folders.add(os.path.relpath(os.path.realpath(own), self._root))
        return repository

    def _visit(
        self, descriptor: int, prefix: str, names: list[str], scope: Scope, key: bytes, inherited: str
    ) -> str | None:
        """Scan one folder. Gives its tree, or None if no file in it is saved."""
        here = os.path.join(self._root, prefix)
        if ".git" in names:
            names.remove(".git")
            if prefix and (git_dir := git.find_git_dir(here)):
                nested = self._repository(here, here, git_dir)
                scope, key = [*scope, (prefix, nested)], key + nested.key
        if ".gitignore" in names:
            key = hashlib.sha256(key + read_small(here + ".gitignore")).digest()
        stamps = self._stamps(descriptor, prefix, names)
        listing = marshal.dumps(("/".join(names), stamps), 2)
        old = _Folder._make(self._old[prefix]) if prefix in self._old else None
        known: _Names | None = None
        if old and old.listing == listing and old.rules == key + os.fsencode(inherited):
            folder = old
        else:
            known = marshal.loads(old.names) if old else {}
            same_rules = bool(old and old.rules == key + os.fsencode(inherited))
            known = self._examine(descriptor, prefix, names, stamps, known, same_rules, scope, inherited)
            folder = _summarise(known, listing, key + os.fsencode(inherited))
        for name, fate in folder.unsaved.items():
            self._unsaved[prefix + name] = fate
        children = {}
        for name, (reason, mode) in folder.subfolders.items():
            if child := self._enter(descriptor, prefix + name, mode, scope, key, reason):
                children[name] = child
        if folder is not old or children != old.children:
            entries = {name: (FOLDER, oid) for name, oid in children.items()}
            for name, (*_, fate) in (known or marshal.loads(folder.names)).items():
                if fate[0] == SAVED:
                    entries[name] = fate[1:3]
            tree = self._writer.tree(entries, unless=old.tree if old else None) if entries else None
            folder = folder._replace(children=children, tree=tree)
        self.cache.folders[prefix] = tuple(folder)
        return folder.tree

    def _enter(self, parent: int, path: str, mode: int, scope: Scope, key: bytes, reason: str) -> str | None:
        if path in self._git_folders:
            self._unsaved[path] = LEFT_OUT, "git's own folder"
            return None
        if path.count("/") >= _MAX_DEPTH:
            self._unsaved[path] = GAP, "nested too deeply"
            return None
        with ExitStack() as stack:
            try:
                descriptor = os.open(path.rpartition("/")[2], _OPEN_FOLDER, dir_fd=parent)
                stack.callback(os.close, descriptor)
                names = os.listdir(descriptor)
            except FileNotFoundError:
                return None
            except OSError:
                self._unsaved[path] = GAP, UNREADABLE
                return None
            if not reason and any(marker in names for marker in rules.DEPENDENCY_MARKERS):
                reason = rules.DEPENDENCIES
                if not self._rules.asked_for(path, True, scope):
                    self._unsaved[path] = LEFT_OUT, reason
                    return None
            tree = self._visit(descriptor, path + "/", names, scope, key, reason)
        self._folder_modes[path] = mode
        if not tree:
            self._empty.append(path)
        return tree

    def _stamps(self, descriptor: int, prefix: str, names: list[str]) -> list[_Stamp]:
        """Drops from `names` those that cannot be looked at."""
        lstat = os.lstat
        try:
            return [_stamp(lstat(name, dir_fd=descriptor)) for name in names]
        except OSError:
            pass
        stamps = {}
        for name in names:
            try:
                stamps[name] = _stamp(lstat(name, dir_fd=descriptor))
            except FileNotFoundError:
                pass
            except OSError:
                self._unsaved[prefix + name] = GAP, UNREADABLE
        names[:] = stamps
        return list(stamps.values())

    def _examine(
        self,
        descriptor: int,
        prefix: str,
        names: list[str],
        stamps: list[_Stamp],
        known: _Names,
        same_rules: bool,
        scope: Scope,
        inherited: str,
    ) -> _Names:
        found: _Names = {}
        for name, stamp in zip(names, stamps, strict=True):
            before = known.get(name)
            if before and same_rules and before[0] == stamp:
                found[name] = before
                continue
            path, is_folder = prefix + name, stat.S_ISDIR(stamp[0])
            if before and same_rules and before[1] == is_folder:
                decision = before[2]
            else:
                decision = self._rules.decide(path, is_folder, scope, inherited)
            action, trusted = decision[0], True
            fate: Fate
            if action == rules.LEAVE_OUT:
                fate = LEFT_OUT, decision[1]
            elif is_folder:
                fate = SUBFOLDER, stamp[0] & 0o777
            elif before and before[0] == stamp and before[2] == decision:
                fate = before[3]
            else:
                oid = before[3][2] if before and before[3][0] == SAVED else None
                fate = self._files.read(descriptor, path, stamp[0], action, self._rules.limit_mb(action), oid)
                linked = fate[0] == CONFIG and stat.S_ISLNK(stamp[0])
                trusted = self._settled(stamp) and fate not in ((GAP, UNREADABLE), (GONE,)) and not linked
            found[name] = (stamp if trusted else None), is_folder, decision, fate
        return found

    def _settled(self, stamp: _Stamp) -> bool:
        """A file changed within the clock's tick could change again and keep its stamp."""
        ctime = stamp[4]
        tick = 3_000_000_000 if ctime % 10_000_000 == 0 else 30_000_000
        return ctime < self._started - tick

    def _modes(self) -> tuple[dict[str, int], dict[str, int]]:
        counts = Counter((FOLDER, mode) for mode in self._folder_modes.values())
        folders = {prefix: _Folder._make(row) for prefix, row in self.cache.folders.items()}
        for folder in folders.values():
            for pair, count in folder.modes.items():
                counts[pair] += count
        usual = USUAL_MODES | dict(sorted(counts, key=lambda pair: (counts[pair], pair)))
        modes = {path: mode for path, mode in self._folder_modes.items() if mode != usual[FOLDER]}
        for prefix, folder in folders.items():
            if any(mode != usual[kind] for kind, mode in folder.modes):
                for name, (*_, fate) in marshal.loads(folder.names).items():
                    if fate[0] == SAVED and fate[1] != LINK and fate[3] != usual[fate[1]]:
                        modes[prefix + name] = fate[3]
        return usual, modes


def _summarise(names: _Names, listing: bytes, key: bytes) -> _Folder:
    subfolders, unsaved = {}, {}
    modes: dict[tuple[str, int], int] = {}
    for name, (stamp, _, (action, reason), fate) in names.items():
        if stamp is None:
            listing = b""
        if action == rules.ENTER:
            subfolders[name] = reason, fate[1]
        elif fate[0] != SAVED:
            unsaved[name] = fate
        elif fate[1] != LINK:
            modes[fate[1], fate[3]] = modes.get((fate[1], fate[3]), 0) + 1
    return _Folder(listing, key, marshal.dumps(names), subfolders, unsaved, modes, {}, None)


def _precedence(config: tuple[str, Any]) -> tuple[int, bool, bool]:
    """Where config files disagree on a plain key the last wins: the root's, and there .env.local or .env."""
    path = config[0]
    return -path.count("/"), path.endswith(".env.local"), path.endswith(".env")
