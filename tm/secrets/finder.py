"""Find secrets in a text from their fingerprints, in time that grows with the text and not with them.

The key sorts all characters into four classes. A secret's *anchor* is the classes of its first eight
characters, which is 16 bits of it. Only where a text has an anchor is the keyed digest worked out.
"""

from _blake2 import blake2b  # What hashlib gives, without the time that it takes to load OpenSSL.
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import Literal

from tm.store.fingerprints import Row

Span = tuple[int, int]
_PIECE = 128
"""A longer secret is remembered in pieces, which bounds the work at any one place in a text."""
_INTEGER_OF_WIDTH: dict[int, Literal["I", "Q"]] = {4: "I", 8: "Q"}
_DISTINCTIVE = 12
"""A shorter secret that is all letters may be part of a word, so it counts only where it stands alone."""


def rows_for(key: bytes, secrets: Iterable[tuple[str, int, str]]) -> Iterator[tuple[str, Row]]:
    """Yield each secret with its fingerprints. Each is given as its text, its grade and its key's name."""
    table = _classes(key)
    for text, grade, name in secrets:
        last = max(len(text) - _PIECE, 0)
        for start in (*range(0, last, _PIECE), last):
            piece = text[start : start + _PIECE]
            width = _width(len(piece))
            anchor = memoryview(_ascii(piece[:width]).translate(table)).cast(_INTEGER_OF_WIDTH[width])[0]
            # Where the file's bytes were not UTF-8, any character beyond ASCII may stand in their place.
            exact = _ascii(piece).decode() if "\ufffd" in piece else piece
            yield text, (anchor, len(piece), _digest(key, exact), grade, name)


class Finder:
    def __init__(self, key: bytes, rows: Iterable[Row]) -> None:
        self._key = key
        self._table = _classes(key)
        self._names: dict[str, str] = {}
        """The name of the key that each digest came from."""
        self._lengths: dict[int, dict[int, set[int]]] = {}
        """For each width of anchor, each anchor with the lengths of the secrets that have it."""
        for anchor, length, digest, _, name in rows:
            self._lengths.setdefault(_width(length), {}).setdefault(anchor, set()).add(length)
            self._names[digest] = name

    def spans(self, text: str) -> Iterator[Span]:
        """Yield where each secret starts and ends, in no order."""
        classes = memoryview(_ascii(text).translate(self._table)) if self._lengths else memoryview(b"")
        for width, lengths in self._lengths.items():
            for shift in range(min(width, len(text))):
                # Read as integers, the windows are looked up with no step of Python for each character.
                whole = (len(text) - shift) // width * width
                windows = classes[shift : shift + whole].cast(_INTEGER_OF_WIDTH[width])
                for index in compress(count(), map(lengths.__contains__, windows)):
                    start = shift + index * width
                    for length in lengths[windows[index]]:
                        if self._is_secret(text, start, start + length):
                            yield start, start + length

    def keys_in(self, text: str) -> set[str]:
        """Name the keys whose values a text holds."""
        digests = (_digest(self._key, text[start:end]) for start, end in self.spans(text))
        return {self._names[digest] for digest in digests if digest in self._names}

    def _is_secret(self, text: str, start: int, end: int) -> bool:
        found = text[start:end]
        if len(found) < _DISTINCTIVE and found.isalpha():
            neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
            if any(char.isascii() and (char.isalpha() or char == "_") for char in neighbours):
                return False
        spellings = (found,) if found.isascii() else (found, _ascii(found).decode())
        return end <= len(text) and any(_digest(self._key, each) in self._names for each in spellings)


def _width(length: int) -> int:
    return 8 if length >= 8 else 4


def _classes(key: bytes) -> bytes:
    bits = blake2b(b"classes", key=key[:64]).digest()
    return bytes(byte >> shift & 3 for shift in (0, 2, 4, 6) for byte in bits)


def _ascii(text: str) -> bytes:
    """Give one byte for each character, so that places in the bytes are places in the text."""
    return text.encode("ascii", errors="replace")


def _digest(key: bytes, text: str) -> str:
    return blake2b(text.encode(errors="replace"), key=key[:64], digest_size=8).hexdigest()
