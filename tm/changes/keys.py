"""Link hunks through keys, columns and attributes, which no grammar resolves.

Only the spelling ties these to their users, so a word counts only if the other version has no use for it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tm.changes.grammars import SCRIPTS, language_of
from tm.changes.sources import Sources
from tm.changes.symbols import COMMON_MEMBERS
from tm.changes.tokens import WORD, is_code
from tm.model.hunk import Hunk

_MOST_PROVIDERS = 5
"""A word that more hunks bring in is a common one."""
_LONGEST_LINE = 1000
_PROSE = (".md", ".rst", ".txt", ".csv", ".lock")


def _pattern(*choices: bytes, flags: int = 0) -> re.Pattern[bytes]:
    """Join patterns, in which `NAME` stands for the word that is wanted."""
    return re.compile(b"|".join(choices).replace(b"NAME", rb"\b([A-Za-z_]\w{2,})\b"), flags)


_COMMENT = re.compile(rb"\s*(?:#|//|/\*|\*\s|--\s)")
_SETS = _pattern(
    rb"""(?:^|[{,])\s*["']NAME["']\s*(?::|=>)""",
    rb"""\[["']NAME["']\]\s*=(?!=)""",
    rb"\b(?:self|this)\.NAME\s*=(?!=)",
)
_SETS_IN_SCRIPT = _pattern(rb"(?:^|[{,])\s*NAME(?=\s*(?::|[,}]))")
_SETS_IN_DATA = _pattern(rb"^[\s-]*NAME\s*[:=]")
_SETS_IN_SQL = _pattern(
    rb"""\b(?:add(?:\s+column)?|create\s+(?:table|view)|rename\b.*\bto)\s+(?:if\s+not\s+exists\s+)?["`]?NAME""",
    rb"""(?:^|[(,])\s*["`]?NAME["`]?\s+(?:text|(?:var)?char|(?:big|small)?int|bool|real|date|time|numeric)""",
    flags=re.I,
)
_QUOTED = _pattern(rb"""["']NAME["']""")
_READS = _pattern(
    rb"(?<=[\w)\]?])\.NAME(?!\s*=[^=])",
    rb"""\[["']NAME["']\](?!\s*=[^=])""",
    rb"\{\{\s*NAME",
)
_LOOKS_UP = _pattern(rb"""\b(?:get\w*|has\w*|pop|t)\((?:\w+,\s*)?["']NAME["']""")
_UNPACKS = re.compile(rb"(?:\b(?:const|let|var)\s*)\{([^{}]*)\}\s*=|\(\{([^{}]*)\}\)\s*(?:=>|\{)")
_IMPORTS = re.compile(rb"\s*(?:import|export\s*\{|from\s)")
_SQL = re.compile(
    rb"\b(?:select\s.*\bfrom|insert\s+into|update\s+\w+\s+set|delete\s+from|(?:alter|create)\s+table)\b"
    rb"|(?-i:\b(?:SELECT|FROM|WHERE|JOIN|ORDER BY|GROUP BY)\b)",
    re.I,
)
_SQL_WORDS = frozenset(
    b"select from where join order group insert into values update set delete alter create table column add "
    b"constraint primary foreign unique index not null default and text integer".split()
)


class Keys(NamedTuple):
    provided: set[bytes]
    used: set[bytes]


def keys_in(path: str, lines: Sequence[bytes]) -> Keys:
    """Find the keys that some lines provide, and those which they use and must get from elsewhere."""
    keys = Keys(set(), set())
    for line in () if path.endswith(_PROSE) else lines:
        if len(line) <= _LONGEST_LINE and not _COMMENT.match(line) and not _IMPORTS.match(line):
            provided, used = _of_line(path, line)
            keys.provided.update(provided - used)
            keys.used.update(used)
    return Keys(keys.provided, keys.used - keys.provided)


def _of_line(path: str, line: bytes) -> Keys:
    provided = _found(_SETS, line)
    if not is_code(path):
        return Keys(provided | _found(_SETS_IN_DATA, line), set())
    used = _found(_READS, line) | _found(_LOOKS_UP, line)
    if language_of(path) in SCRIPTS:
        provided |= _found(_SETS_IN_SCRIPT, line)
        used.update(word for names in _found(_UNPACKS, line) for word in WORD.findall(names))
    if path.endswith(".sql") or _SQL.search(line):
        made = _found(_SETS_IN_SQL, line)
        used |= {word for word in WORD.findall(line) if word.lower() not in _SQL_WORDS} - made
        provided |= {word for word in made if word.lower() not in _SQL_WORDS}
    elif "migrat" in path or "alembic" in path:
        provided |= _found(_QUOTED, line)
    return Keys(provided, used)


def _found(pattern: re.Pattern[bytes], line: bytes) -> set[bytes]:
    return {found[found.lastindex or 0] for found in pattern.finditer(line)}


class Vocabulary:
    """The keys of one version's source files. Only the files that hold a word are read closely."""

    def __init__(self, sources: Sources, *, with_uses: bool) -> None:
        self._sources = sources
        self._with_uses = with_uses
        self._keys = cache(lambda path: keys_in(path, sources.text(path).splitlines()))
        self._known: dict[bytes, bool] = {}

    def lacking(self, words: set[bytes]) -> set[bytes]:
        """Pick the words that no file provides or, with `with_uses`, uses."""
        if asked := words - self._known.keys():
            self._known |= dict.fromkeys(asked, False)
            for path, data in self._sources.texts.items():
                if held := asked.intersection(WORD.findall(data)):
                    provided, used = self._keys(path)
                    held &= provided | used if self._with_uses else provided
                    self._known |= dict.fromkeys(held, True)
        return {word for word in words if not self._known[word]}


class KeyLinks:
    def __init__(self, good: Sources, today: Sources) -> None:
        self._good, self._today = Vocabulary(good, with_uses=True), Vocabulary(today, with_uses=False)
        self._sides = cache(lambda h: (keys_in(h.path, h.present), keys_in(h.path, h.former)))

    def among(self, hunks: Sequence[Hunk]) -> Iterator[tuple[Hunk, Hunk]]:
        """Yield each hunk with one that it needs, so that no key is used which nothing provides."""
        yield from self._pairs(hunks, 0, self._good)
        # Lines that come back may use a key that has gone since.
        gone = self._pairs(hunks, 1, self._today)
        yield from ((user, provider) for provider, user in gone)

    def _pairs(self, hunks: Sequence[Hunk], side: int, opposite: Vocabulary) -> Iterator[tuple[Hunk, Hunk]]:
        """Yield each provider with each user of the keys that only this side of the hunks has."""
        providers, users = defaultdict[bytes, list[Hunk]](list), defaultdict[bytes, list[Hunk]](list)
        elsewhere: set[bytes] = set()
        for hunk in hunks:
            own, other = self._sides(hunk)[side], self._sides(hunk)[1 - side]
            elsewhere |= other.provided
            for word in own.provided:
                providers[word].append(hunk)
            for word in own.used - other.used:
                users[word].append(hunk)
        words = {
            word
            for word in (providers.keys() & users.keys()) - elsewhere
            if len(providers[word]) <= _MOST_PROVIDERS and word.decode() not in COMMON_MEMBERS
        }
        for word in opposite.lacking(words):
            yield from ((provider, user) for provider in providers[word] for user in users[word])
