"""Find the repository's other worktrees that lie inside a project. They are no part of its save points."""

import os
from collections.abc import Collection
from contextlib import suppress

from tm import git
from tm.model.files import read_small
from tm.model.save_point import parents


def _is_usual_place(path: str) -> bool:
    """Say whether a path lies where agents make worktrees and leave empty folders, as `.claude/worktrees`."""
    first, _, rest = path.partition("/")
    return first == ".worktrees" or (first.startswith(".") and rest.partition("/")[0] == "worktrees")


class InnerWorktrees:
    def __init__(self, root: str) -> None:
        self._root = root
        enclosing = git.enclosing(root)
        self._common = git.common_dir(enclosing[1]) if enclosing else ""
        self.paths = set(filter(self.is_one, self._registered()))
        """Those that git has a record of, wherever they lie, and those that a scan has come upon."""
        self._holders: set[str] = set()

    def is_one(self, path: str) -> bool:
        """Say whether a folder is another worktree of the project's repository, even one moved by hand."""
        git_dir = self._common and git.find_git_dir(f"{self._root}/{path}")
        return bool(git_dir and os.path.realpath(git.common_dir(git_dir)) == os.path.realpath(self._common))

    def only_holds_them(self, path: str, names: Collection[str]) -> bool:
        """Say whether a folder with no saved file is there only for worktrees. Ask of inner folders first.

        Such a folder is not saved, so that making or removing a worktree changes no content.
        """
        inside = [f"{path}/{name}" for name in names]
        is_holder = all(map(self._is_for_them, inside)) if inside else _is_usual_place(path)
        if is_holder:
            self._holders.add(path)
        return is_holder

    def _is_for_them(self, path: str) -> bool:
        if path in self.paths or path in self._holders or _is_usual_place(path):
            return True
        return any(path in parents(worktree) for worktree in self.paths)

    def _registered(self) -> list[str]:
        found = []
        with suppress(OSError):
            for name in os.listdir(f"{self._common}/worktrees") if self._common else ():
                record = f"{self._common}/worktrees/{name}"
                link = os.path.join(record, os.fsdecode(read_small(f"{record}/gitdir")).rstrip("\n"))
                folder = os.path.realpath(os.path.dirname(link))
                if folder.startswith(f"{self._root}/"):
                    found.append(folder[len(self._root) + 1 :])
        return found
