"""One file's part of a patch."""

import re
from typing import NamedTuple

_HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class FilePatch(NamedTuple):
    path: str
    status: str
    """`added`, `deleted`, `modified` or `renamed`."""
    former_path: str
    """The same as `path`, unless the file was renamed."""
    header: str
    """Git's lines before the first hunk."""
    body: str
    """From the first `@@` on. Bytes that are not UTF-8 are surrogates."""

    @property
    def title(self) -> str:
        return both_names(self.former_path, self.path)

    @property
    def text(self) -> str:
        return self.header + self.body

    @property
    def is_binary(self) -> bool:
        return "\nBinary files " in self.header or "\nGIT binary patch\n" in self.header

    @property
    def added(self) -> int:
        return self._count_lines("+")

    @property
    def removed(self) -> int:
        return self._count_lines("-")

    def hunk_lines(self) -> list[str]:
        """List the lines of its hunks. A file that became a link has a second header, which is skipped."""
        hunks = re.sub(r"(?ms)^diff --git .*?(?=^@@|\Z)", "", self.body)
        return hunks.split("\n")[:-1]

    def line_ranges(self) -> list[tuple[slice, slice]]:
        """Give, for each hunk, its lines in the old file and in the new."""
        return line_ranges(self.body)

    def _count_lines(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.hunk_lines())


def line_ranges(patch: str) -> list[tuple[slice, slice]]:
    return [(_lines(*found[:2]), _lines(*found[2:])) for found in _HUNK_HEADER.findall(patch)]


def both_names(former_path: str | None, path: str) -> str:
    """Name a file for people: by its path and, if it was renamed, by the one before too."""
    return path if former_path in (None, path) else f"{former_path} -> {path}"


def _lines(first: str, length: str) -> slice:
    """Git counts from 1, leaves out a length of 1, and for a length of 0 names the line before."""
    start = int(first) if length == "0" else int(first) - 1
    return slice(start, start + int(length or 1))
