"""Find the names that later steps gave to definitions, and write them into older lines."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from tm.changes.grammars import SCRIPTS
from tm.changes.outline import Mention, Outline, Role, Scope
from tm.changes.sources import Draft, module_name
from tm.changes.symbols import COMMON_MEMBERS
from tm.changes.tokens import WORD
from tm.model.hunk import Hunk, HunkKind

_MAX_WORDS = 2000
_PLAIN_STRING = re.compile(rb"""(\w*)("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""")


class Rename(NamedTuple):
    path: str
    """The file of the definition, as it was called then."""
    scope: Scope | None
    """None for a method or an attribute."""
    new: str


class Renames:
    """The definitions and files that were renamed between an older version and today."""

    def __init__(self, today: Draft, older: Draft) -> None:
        """`older` is today's files with every later hunk reversed."""
        self._today, self._older = today, older
        self._modules = {
            module_name(old): module_name(new)
            for new, old in older.moved.items()
            if module_name(old) != module_name(new)
        }
        self._losing: dict[bytes, list[str]] = {}
        for path, hunks in older.hunks.items():
            lines = [hunk for hunk in hunks if hunk.kind == HunkKind.LINES]
            for word in {word for hunk in lines for word in _words(hunk.former) - _words(hunk.present)}:
                self._losing.setdefault(word, []).append(path)
        self._of = cache(self._find)
        self._defined = cache(lambda draft, path: _defined(draft.outline(path)))

    def _find(self, old: str) -> list[Rename]:
        return [each for path in self._losing.get(old.encode(), []) for each in self._find_in(path, old)]

    def _find_in(self, path: str, old: str) -> Iterator[Rename]:
        was = self._older.moved.get(path, path)
        then, now = self._defined(self._older, was), self._defined(self._today, path)
        scopes = [scope for scope, name in then - now if name == old]
        if not scopes:
            return
        for new in {new for hunk in self._older.hunks[path] for new in _replacements(hunk, old.encode())}:
            new_scopes = {scope for scope, name in now - then if name == new}
            for scope in scopes:
                # A function may have been renamed together with its variables.
                has_moved = scope and (scope[:-1], scope[-1]) not in now and any(new_scopes)
                if scope in new_scopes or has_moved:
                    yield Rename(was, scope, new)

    def may_concern(self, data: bytes) -> bool:
        """Say cheaply whether a text holds any name that was renamed."""
        if any(old.encode(errors="replace") in data for old in self._modules):
            return True
        words = self._losing.keys() & WORD.findall(data)
        return any(self._of(word.decode(errors="replace")) for word in words)

    def applied(self, path: str, outline: Outline, lines: tuple[bytes, ...]) -> tuple[bytes, ...]:
        """Give the lines of an outlined file with the names that today's code has."""
        result = list(lines)
        for each in outline.imports:
            module = self._older.imported_module(path, each) or self._older.module(path, each.module)
            if module and (new := self._modules.get(old := module_name(module))):
                word = rb"(?<![\w-])%s(?![\w-])" % re.escape(old.encode(errors="replace"))
                if found := re.search(word, line := result[each.line]):
                    is_done = line != lines[each.line]
                    renamed = line[: found.start()] + new.encode(errors="replace") + line[found.end() :]
                    result[each.line] = line if is_done else renamed
        mentions = [Mention(each.name, each.scope, each.line) for each in outline.definitions]
        mentions += [each._replace(receiver="") for each in outline.members]
        mentions += [Mention(each.name, (), each.line) for each in outline.imports]
        for use in (*outline.uses, *mentions):
            if new := self._new_name(path, outline, use):
                result[use.line] = _renamed(result[use.line], use, new)
        return tuple(result)

    def _new_name(self, path: str, outline: Outline, use: Mention) -> str | None:
        if use.receiver is None and use.name in self._modules and outline.language == "python":
            imports = (each for each in outline.imports if each.alias == use.name)
            if outline.scope_of(use) == () and any(self._older.imported_module(path, i) for i in imports):
                return self._modules[use.name]
        found = {each.new for each in self._of(use.name) if self._means(path, outline, use, each)}
        return found.pop() if len(found) == 1 else None

    def _means(self, path: str, outline: Outline, use: Mention, rename: Rename) -> bool:
        """Say whether a mention means the thing that was renamed."""
        has_modules = outline.language in ("python", *SCRIPTS)
        if use.receiver is not None:
            if rename.scope is None or (not has_modules and not rename.scope):
                is_own = any(each.name == use.name for each in outline.members)
                return path == rename.path or (not is_own and use.name not in COMMON_MEMBERS)
            imports = (each for each in outline.imports if each.alias == use.receiver)
            return not rename.scope and any(
                self._older.imported_module(path, i) == rename.path for i in imports
            )
        scope = outline.scope_of(use)
        if path == rename.path:
            return scope is not None and scope == rename.scope
        if not has_modules:
            return scope is None and not rename.scope
        imports = (each for each in outline.imports if each.name == use.name)
        is_imported = any(self._older.module(path, each.module) == rename.path for each in imports)
        return rename.scope == () and not scope and is_imported


def _words(lines: tuple[bytes, ...]) -> Counter[bytes]:
    """Count the words, since an old name may live on in a comment or as a key."""
    return Counter(WORD.findall(b"".join(lines)))


def _defined(outline: Outline) -> set[tuple[Scope | None, str]]:
    own = (each for each in outline.definitions if each.role != Role.IMPORT)
    return {*((each.scope, each.name) for each in own), *((None, each.name) for each in outline.members)}


def _replacements(hunk: Hunk, old: bytes) -> Iterator[str]:
    """Yield the words that a hunk puts in the very place of this one."""
    former, present = (WORD.findall(b"".join(side))[:_MAX_WORDS] for side in (hunk.former, hunk.present))
    if old in former:
        for _, a, a_end, b, b_end in SequenceMatcher(None, former, present).get_opcodes():
            if a_end - a == b_end - b <= 4:
                pairs = zip(former[a:a_end], present[b:b_end], strict=True)
                yield from (new.decode(errors="replace") for word, new in pairs if word == old != new)


def _renamed(line: bytes, use: Mention, new: str) -> bytes:
    strings = [
        range(*found.span(2)) for found in _PLAIN_STRING.finditer(line) if b"f" not in found[1].lower()
    ]

    def replacement(word: re.Match[bytes]) -> bytes:
        ahead = line[: word.start()]
        is_dotted = ahead.endswith((b".", b"::")) and not ahead.endswith(b"...")
        is_keyword = line[word.end() :].startswith(b"=") and ahead.rstrip().endswith((b"(", b","))
        is_meant = word[0] == use.name.encode() and is_dotted == (use.receiver is not None) and not is_keyword
        return new.encode() if is_meant and not any(word.start() in each for each in strings) else word[0]

    return WORD.sub(replacement, line)
