"""Learn what a setup depended on and what it made, from the access times in its copy."""

import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

_WORDS = re.compile(r"[\w@+.-]+")
_MAX_SCRIPT_BYTES = 64 << 10
_SCRIPTS = frozenset({"", ".sh", ".bash", ".mk", ".py", ".js", ".cjs", ".mjs", ".ts", ".rb", ".pl"})

Inventory = dict[str, str]
"""For every path of a version: its kind, permissions and, for a file, its object."""


@dataclass(frozen=True)
class Dependence:
    inventory: Inventory
    read: dict[str, int]
    """The files it read or changed, each with the mtime it was left with."""
    listed: list[str]
    """Folders in which a name must not come or go."""
    words: list[str]
    """Access times miss a look for a file that is not there, but a script that looks must name it."""
    git: list[str | int] | None
    """The branch and tag, if it asked git."""

    def holds_for(self, inventory: Inventory, git: list[str | int]) -> bool:
        listed, words = set(self.listed), set(self.words)
        for path in {path for path, _ in self.inventory.items() ^ inventory.items()}:
            folder, _, name = path.rpartition("/")
            shapes = {side.get(path, "").rpartition(" ")[0] for side in (self.inventory, inventory)}
            if path in self.read or (len(shapes) > 1 and (folder in listed or name in words)):
                return False
        return self.git in (None, git)


class Trace:
    """Made before setup, in a copy that nothing else is reading."""

    def __init__(self, copy: Path) -> None:
        self._copy = copy
        self._before: dict[str, os.stat_result] = {}
        for folder, folders, files in os.walk(copy, topdown=False):
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            for full in (*(os.path.join(folder, name) for name in files + links), folder):
                os.utime(full, ns=(0, os.lstat(full).st_mtime_ns), follow_symlinks=False)
                self._before[full[len(str(copy)) + 1 :]] = os.lstat(full)
        canary = copy.with_name("canary")
        canary.write_text("x")
        os.utime(canary, (0, canary.stat().st_mtime))
        canary.read_text()
        self._times_move = canary.stat().st_atime != 0

    def finish(
        self, inventory: Inventory, git: list[str | int], setup: str
    ) -> tuple[Dependence, list[str]] | None:
        """What setup depended on, and the paths it made or changed. None where that is in doubt."""
        if not self._times_move:
            return None
        read, listed, outputs, asked_git = {}, {""}, [], False
        words = set()
        for path, before in self._before.items():
            in_git = f"{path}/".startswith(".git/")
            try:
                after = os.lstat(self._copy / path)
            except OSError:
                return None
            changed = (after.st_ctime_ns, after.st_ino) != (before.st_ctime_ns, before.st_ino)
            if stat.S_IFMT(after.st_mode) != stat.S_IFMT(before.st_mode):
                return None
            if stat.S_ISDIR(before.st_mode):
                if (after.st_mode, after.st_ino) != (before.st_mode, before.st_ino):
                    return None
                if (after.st_atime_ns or changed) and not in_git:
                    listed.add(path)
            elif in_git:
                if after.st_atime_ns and path.endswith(".pack"):
                    return None  # It could have read any file that way.
                asked_git |= bool(after.st_atime_ns)
                if after.st_atime_ns and path == ".git/index":
                    listed.update(os.path.dirname(each) for each in inventory)
            elif after.st_nlink > 1:
                return None
            # Reading an empty file or following a link need not move its time.
            elif after.st_atime_ns or changed or not before.st_size or stat.S_ISLNK(before.st_mode):
                read[path] = after.st_mtime_ns
                if after.st_atime_ns or changed:
                    listed.add(os.path.dirname(path))
                    # A tool that reads one package.json looks for others.
                    words.add(os.path.basename(path))
                if changed:
                    outputs.append(path)
        for folder in listed:
            paths = (os.path.join(folder, name) for name in os.listdir(self._copy / folder))
            outputs += [path for path in paths if path not in self._before]
        in_scripts = set(_WORDS.findall(setup))
        for path in read:
            before = self._before[path]
            if stat.S_ISREG(before.st_mode) and (self._copy / path).stat().st_size < _MAX_SCRIPT_BYTES:
                found = _WORDS.findall((self._copy / path).read_text(errors="replace"))
                (in_scripts if os.path.splitext(path)[1] in _SCRIPTS else words).update(found)
        # A script that works a file's name out, as in patches/$name.diff, still names its folder.
        listed.update(
            path
            for path, before in self._before.items()
            if stat.S_ISDIR(before.st_mode)
            and path in inventory
            and not in_scripts.isdisjoint(path.split("/"))
        )
        words |= in_scripts
        return Dependence(inventory, read, sorted(listed), sorted(words), git if asked_git else None), outputs
