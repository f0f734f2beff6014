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
_TARGETS = r"(?m)^(?![ \t#])((?:[^\n#:=$]|\$[({][^\n)}]{0,200}[)}]){1,2000}):(?!:?=)"
_ASSIGNMENT = r"(?m)^(?:(?:export|override) +)?(\w+) *[:?+]{0,2}= *([^\n#]*)"
_REFERENCE = r"\$[({]([^$(){}]*)[)}]"
_LONGEST = 100_000
# From 2000-01-01, which is late enough for a zip file. The surer a file is to be a product, the older it
# is: a pattern such as `%.c: %.y` takes in sources too, and a folder named gen may hold the generator.
_COMPILED_AT, _TARGET_AT, _IN_FOLDER_AT = (946_684_800 + day * 86_400 for day in range(3))


def in_output_folder(path: str) -> bool:
    return not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


class Products:
    def __init__(self) -> None:
        self._compiled: set[str] = set()
        self._others: list[str] = []
        self._targets: dict[str, re.Pattern[str]] = {}
        """A pattern for the targets of each Makefile, by its folder."""

    def see(self, path: str, data: bytes) -> None:
        """Take note of a file that has been copied."""
        if data.startswith(_COMPILED):
            self._compiled.add(path)
        else:
            self._others.append(path)
        folder, _, name = path.rpartition("/")
        if name in _MAKEFILES:
            self._targets[folder] = re.compile("|".join(map(translate, _targets(os.fsdecode(data)))))

    def backdate(self, copy: str) -> None:
        """Give the files that look like build products an old modification time."""
        times = {path: _IN_FOLDER_AT for path in self._others if in_output_folder(path.rpartition("/")[0])}
        times |= dict.fromkeys(filter(self._is_target, self._others), _TARGET_AT)
        for path, moment in (times | dict.fromkeys(self._compiled, _COMPILED_AT)).items():
            os.utime(os.path.join(copy, path), (moment, moment))

    def _is_target(self, path: str) -> bool:
        folder = path
        while self._targets and folder:
            folder = folder.rpartition("/")[0]
            if folder in self._targets and self._targets[folder].fullmatch(path[len(folder) :].lstrip("/")):
                return True
        return False


def _targets(makefile: str) -> set[str]:
    """List a Makefile's targets as globs, without asking make, which would run its `$(shell …)`."""
    makefile = re.sub(r"\\\r?\n", " ", makefile)
    variables: dict[str, str] = {}
    for name, value in re.findall(_ASSIGNMENT, makefile):
        variables[name] = f"{variables.get(name, '')} {value}".strip()

    def expand(reference: re.Match[str]) -> str:
        # Of $(SOURCES:.y=.c) and $(patsubst %.y,%.c,…), the shape of the result is enough.
        if shape := re.match(r"\w+:[^=]*=(\S*)$|patsubst [^,]*, *([^,]*),", reference[1]):
            result = shape[1] or shape[2] or ""
            return result if "%" in result else f"%{result}"
        return variables.get(reference[1], "%")[:2000]

    targets = " ".join(re.findall(_TARGETS, makefile))
    for _ in range(8):
        targets = re.sub(_REFERENCE, expand, targets[:_LONGEST])
    words = targets[:_LONGEST].split()
    return {word.removeprefix("./").replace("%", "*") for word in words if word.strip("%/")}
