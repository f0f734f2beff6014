"""Globs in timemachine.yml, which follow the rules of .gitignore."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property


class Globs:
    """A list of globs that can say which paths it covers."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        self._only_names = all(set(pattern).isdisjoint("/![\\# ") for pattern in self._patterns)

    @cached_property
    def _spec(self) -> Callable[[str], bool]:
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(self._patterns, backend="simple").match_file

    def match(self, path: str, folder: bool = False) -> bool:
        """Whether the globs cover this path, itself or through a folder above it."""
        # Loading pathspec takes longer than a hook's whole save, so the easy cases are settled without it.
        parts = path.split("/")
        if not any(_could_match(pattern, parts) for pattern in self._patterns):
            return False
        return self._only_names or self._spec(f"{path}/" if folder else path)

    def names(self, path: str) -> bool:
        """Whether a glob picks this file by its name, and not merely as part of a folder."""
        name = path.rpartition("/")[2]
        endings = (pattern.rpartition("/")[2] for pattern in self._patterns)
        return self.match(path) and any(end.strip("*") and fnmatchcase(name, end) for end in endings)

    def spells(self, path: str) -> bool:
        """Whether a glob gives this file's name in full."""
        name = path.rpartition("/")[2]
        return self.match(path) and any(pattern.rpartition("/")[2] == name for pattern in self._patterns)

    def leads_into(self, folder: str) -> bool:
        """Whether a glob spells out a path that goes through this folder."""
        parts = folder.split("/")
        for pattern in self._patterns:
            if "/" not in pattern.rstrip("/") or pattern.startswith(("**", "!")):
                continue
            steps = pattern.strip("/").split("/")
            fixed = steps[: steps.index("**")] if "**" in steps else steps[:-1]
            if ("**" in steps or len(parts) <= len(fixed)) and all(map(fnmatchcase, parts, fixed)):
                return True
        return False


def _could_match(pattern: str, parts: list[str]) -> bool:
    """A quick test, which is False only if the pattern certainly does not match the path with these parts."""
    if "[" in pattern or "\\" in pattern:
        return True
    last = pattern.rstrip("/").rpartition("/")[2]
    return any(fnmatchcase(part, last) for part in parts)
