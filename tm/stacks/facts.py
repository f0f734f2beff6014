"""Answers the profiles' questions about a project by reading its files."""

import configparser
import json
import os
import re
import tomllib
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from tm.stacks.profiles import Evidence, profiles
from tm.stacks.python_needs import PythonNeeds

MAX_FILES = 20_000
MAX_BYTES = 1_000_000
FOREIGN_FOLDERS = {
    "node_modules",
    "vendor",
    "target",
    "build",
    "dist",
    "venv",
    "site-packages",
    "__pycache__",
}


class ProjectFacts:
    """The facts that the profiles define, each looked up in the project when it is first asked for."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._evidence = {name: ways for profile in profiles() for name, ways in profile.facts.items()}
        self.worked_out = PythonNeeds(self).facts()
        """The facts that take more than a look at one file."""
        self._known: dict[str, str | None] = {}

    def value(self, name: str) -> str | None:
        """The fact's value from the first evidence that shows it, or None if it does not hold."""
        if name in self.worked_out and name not in self._known:
            self._known[name] = self.worked_out[name]()
        if name not in self._known:
            found = (
                _shown_by(self._root, file, way) for way in self._evidence[name] for file in self._find(way)
            )
            self._known[name] = next(filter(None, found), None)
        return self._known[name]

    def hold(self, conditions: list[str]) -> bool:
        """Whether all these facts hold. `not name` asks for one that does not."""
        return all(
            (self.value(condition.removeprefix("not ")) is None) == condition.startswith("not ")
            for condition in conditions
        )

    def content(self, file: str, *keys: str) -> object:
        """A file's text, or the entry that `keys` lead to. None if it is absent or malformed."""
        return _content(self._root / file, list(keys)) if os.path.isfile(self._root / file) else None

    @cached_property
    def files(self) -> list[str]:
        return list(islice(_walk(self._root), MAX_FILES))

    def _find(self, evidence: Evidence) -> Iterator[str]:
        """The project's files that the evidence's globs match."""
        for glob in evidence.files:
            if glob.startswith("**/") or "/**/" in glob:
                yield from GitIgnoreSpec.from_lines([glob]).match_files(self.files)
            else:
                found = (
                    path.relative_to(self._root) for path in self._root.glob(glob) if os.path.isfile(path)
                )
                yield from sorted(str(path) for path in found if FOREIGN_FOLDERS.isdisjoint(path.parts))


def _walk(root: Path) -> Iterator[str]:
    """The project's own files, shallowest first, so that a limit cuts off the least telling."""
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        try:
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield folder + entry.name
            elif (
                entry.is_dir(follow_symlinks=False)
                and entry.name[0] != "."
                and entry.name not in FOREIGN_FOLDERS
            ):
                folders.append(f"{folder}{entry.name}/")


def _shown_by(root: Path, file: str, evidence: Evidence) -> str | None:
    """The value that this file gives the fact, or None if it is not the evidence asked for."""
    found = file
    if evidence.key or evidence.matches:
        content = _content(root / file, evidence.key)
        if content is None:
            return None
        if evidence.pick:
            return next((key for key in evidence.pick if isinstance(content, dict) and key in content), None)
        if evidence.matches:
            match = re.search(evidence.matches, content, re.MULTILINE) if isinstance(content, str) else None
            if match is None:
                return None
            found = next(filter(None, match.groups()), file)
    return evidence.value or found


def _content(file: Path, keys: list[str]) -> object:
    """The file's text, or the entry that `keys` lead to. None if it is absent or malformed."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MAX_BYTES)
        content = _parse(text, file.suffix) if keys else text
    except (OSError, ValueError, RecursionError, configparser.Error):
        return None
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content


def _parse(text: str, suffix: str) -> object:
    if suffix == ".json":
        return json.loads(text)
    if suffix == ".toml":
        return tomllib.loads(text)
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}
