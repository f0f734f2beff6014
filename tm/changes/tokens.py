"""Read text of any language as words, strings and signs, where no grammar is needed or known."""

import re
from collections.abc import Iterable

from tm.model.hunk import Hunk

WORD = re.compile(rb"(?<![\w$])[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
TOKEN = re.compile(rb"[\w$\x80-\xff]+|\S")
_STRING = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_STRING_OR_COMMENT = re.compile(_STRING + rb"|(?<!\S)(?:#(?![\w\[{])|//).*|/\*.*?\*/")
_VALUES = frozenset(
    b"true false True False TRUE FALSE None null nil undefined and or not in is if elif else while break "
    b"continue return yield raise throw pass let var const public private protected".split()
)
_PROSE_AND_DATA = (".md", ".rst", ".txt", ".json", ".yml", ".yaml", ".toml", ".lock", ".csv", ".ini", ".cfg")


def is_code(path: str) -> bool:
    return not path.endswith(_PROSE_AND_DATA)


def bare(lines: Iterable[bytes]) -> bytes:
    """Join lines, leaving out the strings and comments that begin and end on one line."""
    return _STRING_OR_COMMENT.sub(b" ", b"".join(lines))


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def open_brackets(lines: Iterable[bytes]) -> tuple[int, ...]:
    """Count how many more brackets of each kind the lines open than close."""
    text = bare(lines)
    return tuple(text.count(left) - text.count(right) for left, right in (b"()", b"[]", b"{}"))


def substitutions(hunk: Hunk) -> dict[bytes, bytes]:
    """Map each former name to its present one, if the hunk does nothing but put names in place of others."""
    former, present = (TOKEN.findall(b"".join(side)) for side in (hunk.former, hunk.present))
    if len(former) != len(present):
        return {}
    found: dict[bytes, bytes] = {}
    for old, new in zip(former, present, strict=True):
        if old != new:
            are_names = all(WORD.fullmatch(word) and word not in _VALUES for word in (old, new))
            if not are_names or found.setdefault(old, new) != new:
                return {}
    return found
