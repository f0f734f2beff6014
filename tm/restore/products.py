"""Date the build products in a copy before its sources.

A save point holds no times, and it may hold products that git does not ignore. With the time of their
copying, make and its like would take stale ones for current, and test those in place of the source.
"""

import os
import re
from fnmatch import translate

_COMPILED = (
    *(b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"\0asm", b"BC\xc0\xde", b"gpch", b"CPCH", b"MZ\x90\0"),
    *(b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe"),  # Java classes, and macOS programs
)
_OUTPUT_FOLDERS = frozenset({"build", "_build", "dist", "out", "obj", "target", "gen", "generated"})
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_TARGETS = r"(?m)^([^\s#:=][^\n#:=]{0,2000}):(?!:?=)"
_COMPILED_AT = 946_684_800
"""2000-01-01: before any source, and late enough for a zip file."""
_GENERATED_AT = _COMPILED_AT + 86_400
"""Later, since a pattern such as `%.c: %.y` takes in sources too."""


def in_output_folder(path: str) -> bool:
    return not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


class Products:
    def __init__(self) -> None:
        self._compiled: set[str] = set()
        self._others: list[str] = []
        self._targets: dict[str, re.Pattern[str]] = {}
        """By the folder of their Makefile."""

    def see(self, path: str, data: bytes) -> None:
        self._compiled.add(path) if data.startswith(_COMPILED) else self._others.append(path)
        folder, _, name = path.rpartition("/")
        if name in _MAKEFILES:
            words = " ".join(re.findall(_TARGETS, os.fsdecode(data))).split()
            globs = {word.removeprefix("./").replace("%", "*") for word in words if word != "%"}
            self._targets[folder] = re.compile("|".join(map(translate, globs)))

    def backdate(self, copy: str) -> None:
        times = dict.fromkeys(filter(self._is_generated, self._others), _GENERATED_AT)
        for path, moment in (times | dict.fromkeys(self._compiled, _COMPILED_AT)).items():
            os.utime(os.path.join(copy, path), (moment, moment))

    def _is_generated(self, path: str) -> bool:
        folder = path
        while self._targets and folder:
            folder = folder.rpartition("/")[0]
            if folder in self._targets and self._targets[folder].fullmatch(path[len(folder) :].lstrip("/")):
                return True
        return in_output_folder(path.rpartition("/")[0])
