"""Work out which of a project's checkouts an agent is in, and which ones a tool call reaches."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from tm import git
from tm.agents.base import text_of
from tm.project.worktrees import holds, linked_tops, place_of
from tm.store.home import Home, real

_FILE_KEYS = ("file_path", "path", "absolute_path", "notebook_path", "target_file")
_FOLDER_KEYS = ("workdir", "dir_path", "cwd", "working_directory")
_PATCHED = r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)$"
_WORD = r"""(?:"[^"\n]{0,4096}"|'[^'\n]{0,4096}'|\\.|[^\s"'\\;&|<>()=`])++"""
_QUOTING = r"""\\(.)|["']"""
_VARIABLE = r"\$\{?(\w+)\}?"
_MOST_WORDS = 2000
_LONGEST_PATH = 4096


class Whereabouts:
    def __init__(self, main: str, home: Home) -> None:
        self._home = home
        self._roots: dict[str, str] = {}
        """The project's root in each checkout, by the checkout's top folder."""
        self._place = place = place_of(main)
        if place:
            tops = (place.top, *linked_tops(place.repository))
            self._roots = {top: place.root_in(top) for top in tops if os.path.isdir(place.root_in(top))}

    @property
    def roots(self) -> list[str]:
        return list(self._roots.values())

    def checkout_of(self, path: str) -> str | None:
        """Give the project's root in the innermost checkout that holds an absolute path."""
        if not os.path.isabs(path) or len(path) > _LONGEST_PATH or "\0" in path:
            return None
        path = real(path)
        top = max((top for top in self._roots if holds(top, path)), key=len, default=None)
        return self._roots[top] if top else None

    def stray_worktree(self, folder: str) -> str | None:
        """Give the worktree around a folder if git has lost track of it, as after a move by hand."""
        found = git.enclosing(real(folder)) if self._place and os.path.isabs(folder) else None
        if found and self._place and real(git.common_dir(found[1])) == self._place.repository:
            return None if place_of(found[0]) else found[0]
        return None

    def reached_by(self, given: Any, cwd: str) -> list[str]:
        """List the checkouts that a call with this input may write to."""
        folder = os.path.join(cwd, text_of(given, *_FOLDER_KEYS))
        command = text_of(given, "command", "cmd")
        if command.startswith("*** Begin Patch"):
            named = re.findall(_PATCHED, command)[:_MOST_WORDS]
        elif command:
            named = [".", *_paths_in(command, folder, self._home.environ)]
        else:
            named = [text_of(given, *_FILE_KEYS)]
        paths = dict.fromkeys(os.path.join(folder, path) for path in named)
        return list(dict.fromkeys(filter(None, map(self.checkout_of, paths))))


def _paths_in(command: str, start: str, environ: Mapping[str, str]) -> Iterator[str]:
    """Yield each word of a shell command as the path that it would be, following `cd` and variables."""
    variables = {**environ, "PWD": start}
    folder, previous = start, ""
    for match in islice(re.finditer(_WORD, command), _MOST_WORDS):
        word = re.sub(_QUOTING, lambda found: found[1] or "", match[0][:_LONGEST_PATH])
        word = re.sub(_VARIABLE, lambda found: variables.get(found[1], found[0]), word)[:_LONGEST_PATH]
        if word.startswith("~/"):
            word = environ.get("HOME", "~") + word[1:]
        if command[match.start() - 1] == "=":
            variables[previous] = word
        # A subshell may have returned to the first folder.
        yield from (os.path.join(folder, word), os.path.join(start, word))
        if word.startswith(("cd ", "git -C ")):  # A command in quotes, as for `bash -c`.
            yield from (os.path.join(folder, part) for part in re.split(r"[\s;&]+", word)[1:3])
        if previous in ("cd", "pushd") and os.path.isdir(entered := os.path.join(folder, word)):
            folder = os.path.normpath(entered)
        previous = word
