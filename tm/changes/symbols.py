"""Which hunks define and use each name, on one side of a change: today's files, or the former ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from tm.changes.grammars import SCRIPTS
from tm.changes.outline import Mention, Outline, Role, Scope, meet
from tm.changes.sources import Draft
from tm.model.hunk import Hunk, HunkKind

_ANYWHERE = "*"
_EXPORTS = ("<exports",)
_WHOLE_FILE = range(1 << 40)
COMMON_MEMBERS = frozenset(
    chain(
        *map(dir, (dict, list, set, str)),
        ("push", "map", "filter", "length", "has", "set", "delete", "then", "name", "value", "type", "id"),
        (
            "read",
            "write",
            "close",
            "open",
            "run",
            "next",
            "new",
            "len",
            "toString",
            "String",
            "Error",
            "main",
        ),
    )
)


class Symbol(NamedTuple):
    """A name and where it is defined. A path of `*` stands for wherever, and an empty name for the file."""

    path: str
    scope: Scope
    name: str


class Placed:
    """The lines that one file's hunks take up on one side."""

    def __init__(self, hunks: list[Hunk], is_former: bool) -> None:
        self.lines: dict[Hunk, range] = {}
        shift = 0
        for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
            if hunk.kind == HunkKind.LINES:
                size = len(hunk.former if is_former else hunk.present)
                self.lines[hunk] = range(hunk.start + shift, hunk.start + shift + size)
                if is_former:
                    shift += len(hunk.former) - len(hunk.present)
        if whole := [hunk for hunk in hunks if hunk.kind in (HunkKind.ADDED, HunkKind.DELETED)]:
            self.lines = {whole[0]: _WHOLE_FILE}
        self._ordered = list(self.lines.items())
        self._stops = [lines.stop for lines in self.lines.values()]

    def within(self, lines: range) -> Iterator[Hunk]:
        for index in range(bisect_right(self._stops, lines.start), len(self._ordered)):
            hunk, own = self._ordered[index]
            if not meet(own, lines):
                return
            yield hunk

    def at(self, line: int) -> Hunk | None:
        return next(self.within(range(line, line + 1)), None)


class Side:
    """The symbols of the changed files. None among the hunks stands for lines that no hunk changed."""

    def __init__(self, draft: Draft, reversal: Draft) -> None:
        """`draft` is today's files or `reversal` itself. Symbols always carry today's paths."""
        self.definers: dict[Symbol, set[Hunk | None]] = defaultdict(set)
        self.users: dict[Symbol, set[Hunk | None]] = defaultdict(set)
        self.local_names: dict[Hunk | None, set[str]] = defaultdict(set)
        self._draft = draft
        is_former = draft is reversal
        self._paths_today = {old: new for new, old in draft.moved.items()}
        for path, hunks in reversal.hunks.items():
            here = draft.moved.get(path, path)
            if not draft.has(here):
                continue
            for hunk in hunks:
                if hunk.kind in (HunkKind.ADDED, HunkKind.DELETED, HunkKind.RENAMED):
                    self.definers[Symbol(here, (), "")].add(hunk)
            outline, placed = draft.outline(here), Placed(hunks, is_former)
            self._read_definitions(path, outline, placed)
            self._read_uses(here, path, outline, placed)
            self._read_imports(here, outline, placed)
            self._read_calls(outline, placed)

    def _read_definitions(self, path: str, outline: Outline, placed: Placed) -> None:
        has_modules = outline.language in ("python", *SCRIPTS)
        for each in outline.definitions:
            hunk = placed.at(each.line)
            self.definers[Symbol(path, each.scope, each.name)].add(hunk)
            if each.scope:
                self.local_names[hunk].add(each.name)
            elif not has_modules and each.role != Role.IMPORT:
                self.definers[Symbol(_ANYWHERE, (), each.name)].add(hunk)
        for member in outline.members:
            for place in (_ANYWHERE, path):
                self.definers[Symbol(place, (), "." + member.name)].add(placed.at(member.line))
            if not has_modules:
                self.definers[Symbol(_ANYWHERE, (), member.name)].add(placed.at(member.line))
        for export in outline.exports:
            self.definers[Symbol(path, _EXPORTS, export.name)].add(placed.at(export.line))

    def _read_uses(self, here: str, path: str, outline: Outline, placed: Placed) -> None:
        for use in outline.uses:
            if symbol := self._meaning(here, path, outline, use):
                self.users[symbol].add(placed.at(use.line))

    def _meaning(self, here: str, path: str, outline: Outline, use: Mention) -> Symbol | None:
        if use.receiver is None and (scope := outline.scope_of(use)) is not None:
            return Symbol(path, scope, use.name)
        if module := self._draft.receiving_module(here, use):
            return self._offered(module, outline, use.name)
        if use.receiver in ("self", "this", "cls") and Symbol(path, (), "." + use.name) in self.definers:
            return Symbol(path, (), "." + use.name)
        if use.name in COMMON_MEMBERS:
            return None
        if outline.language in ("python", *SCRIPTS):
            return None if use.receiver is None else Symbol(_ANYWHERE, (), "." + use.name)
        return Symbol(_ANYWHERE, (), use.name)

    def _offered(self, module: str, importer: Outline, name: str) -> Symbol:
        scope = _EXPORTS if importer.language in SCRIPTS else ()
        return Symbol(self._paths_today.get(module, module), scope, name)

    def _read_imports(self, here: str, outline: Outline, placed: Placed) -> None:
        for each in outline.imports:
            hunk = placed.at(each.line)
            if whole := self._draft.imported_module(here, each):
                self.users[Symbol(whole, (), "")].add(hunk)
            elif module := self._draft.module(here, each.module):
                self.users[Symbol(module, (), "")].add(hunk)
                self.users[self._offered(module, outline, each.name)].add(hunk)

    def _read_calls(self, outline: Outline, placed: Placed) -> None:
        """Treat a function's keywords, and each number of arguments that it takes, as names it defines."""
        for signature in outline.signatures:
            hunks: list[Hunk | None] = [*placed.within(signature.lines)] or [None]
            for name in ("()", *signature.parameters, *map(str, signature.sizes)):
                self.definers[Symbol(_ANYWHERE, (signature.name,), name)].update(hunks)
        for call in outline.calls:
            if call.callee.receiver is None or call.callee.name not in COMMON_MEMBERS:
                head = call.lines if len(call.lines) <= 12 else call.lines[:1]
                hunks = [*placed.within(head)] or [None]
                for name in (*call.keywords, str(call.size)):
                    self.users[Symbol(_ANYWHERE, (call.callee.name,), name)].update(hunks)


def name_links(today: Side, former: Side) -> Iterator[tuple[Hunk, Hunk]]:
    """Yield each hunk with one that it needs, so that no name is left without its definition."""
    for symbol, definers in _only_in_hunks(today, former):
        if symbol not in former.definers:
            # The definition goes, so its uses must go.
            users = filter(None, today.users.get(symbol, ()))
            yield from ((definer, user) for user in users for definer in definers)
        elif symbol.path != _ANYWHERE and symbol in former.users and len(definers) == 1:
            # The definition has moved, so it must come back in its old place.
            others = former.definers[symbol]
            if None not in others and definers[0] not in others:
                yield definers[0], min(filter(None, others), key=_position)
    for symbol, definers in _only_in_hunks(former, today):
        if symbol not in today.definers:
            yield from ((user, definers[0]) for user in filter(None, former.users.get(symbol, ())))


def _position(hunk: Hunk) -> tuple[str, int]:
    return hunk.path, hunk.start


def _only_in_hunks(side: Side, other: Side) -> Iterator[tuple[Symbol, list[Hunk]]]:
    """Yield the symbols that depend on hunks, each with the hunks that it cannot do without."""
    for symbol, found in side.definers.items():
        if None in found or symbol not in side.users:
            continue
        definers = sorted(filter(None, found), key=_position)
        if symbol.path == _ANYWHERE and symbol.scope:
            # Arguments matter only where the function is on both sides.
            if symbol._replace(name="()") in other.definers:
                yield symbol, definers
        elif symbol.path == _ANYWHERE:
            # A name that is used on the other side without a definition belongs to a library as well.
            if symbol not in other.users:
                yield symbol, definers[:1]
        elif symbol.name.startswith("."):
            # On the other side the attribute may be inherited, or set in a way that does not show.
            if symbol in other.definers or symbol._replace(path=_ANYWHERE) not in other.users:
                yield symbol, definers[:1]
        elif symbol.scope in ((), _EXPORTS):
            yield symbol, definers[:1]
        elif not any(symbol.name in other.local_names.get(hunk, ()) for hunk in definers):
            # Otherwise only the function around it has another name.
            yield symbol, definers[:1]
