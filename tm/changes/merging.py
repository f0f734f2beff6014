"""Undo an edit in text that has since been changed again, by following its tokens."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tm.changes.tokens import TOKEN, indentation, open_brackets

MAX_TOKENS = 5000
_CODE_TOKEN = re.compile(rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[-+*/%<>=!&|]=+|""" + TOKEN.pattern)
_LAYOUT = frozenset((b",", b";", b"(", b")", b"\\"))
"""What a formatter may add or take away."""


class Edit(NamedTuple):
    """Bytes to put in the place of others."""

    start: int
    end: int
    text: bytes


class Text:
    """Some whole lines, as tokens that compare equal whatever their quotes."""

    def __init__(self, data: bytes, is_code: bool) -> None:
        self.data = data
        found = list((_CODE_TOKEN if is_code else TOKEN).finditer(data))
        self.raw = [each[0] for each in found]
        self.tokens = [_requoted(token, b'"') for token in self.raw]
        self.starts = [each.start() for each in found]
        self.ends = [each.end() for each in found]

    def line_start(self, token: int) -> int:
        return self.data.rfind(b"\n", 0, self.starts[token]) + 1

    def line_end(self, token: int) -> int:
        return self.data.find(b"\n", self.ends[token]) + 1 or len(self.data)

    def is_first(self, token: int) -> bool:
        return not self.data[self.line_start(token) : self.starts[token]].strip()

    def indentation(self, token: int) -> bytes:
        return indentation(self.data[self.line_start(token) : self.starts[token]])

    def between(self, first: int, stop: int) -> bytes:
        return self.data[self.starts[first] : self.ends[stop - 1]] if first < stop else b""


def _requoted(token: bytes, quote: bytes) -> bytes:
    is_plain = len(token) > 1 and token[:1] in b"'\"" and not re.search(rb"['\"]", token[1:-1])
    return quote + token[1:-1] + quote if is_plain else token


def differ_only_in_layout(one: Text, other: Text) -> bool:
    return [t for t in one.tokens if t not in _LAYOUT] == [t for t in other.tokens if t not in _LAYOUT]


class Merge:
    """Knows where each token of an older text is in today's."""

    def __init__(self, older: bytes, today: bytes, is_code: bool) -> None:
        self._is_code = is_code
        self._older, self._today = Text(older, is_code), Text(today, is_code)
        old, new = self._older.tokens, self._today.tokens
        self._place: dict[int, int] = {}
        if max(len(old), len(new)) <= MAX_TOKENS:
            matcher = SequenceMatcher(None, old, new, autojunk=len(new) > MAX_TOKENS // 5)
            self._place = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        self._indentations: dict[bytes, bytes] = {}
        self._quote = b""
        for a, b in self._place.items():
            if self._older.is_first(a) and self._today.is_first(b):
                self._indentations.setdefault(self._older.indentation(a), self._today.indentation(b))
            if self._older.raw[a] != self._today.raw[b]:
                self._quote = self._today.raw[b][:1]

    def undo(self, offset: int, present: Sequence[bytes], former: Sequence[bytes]) -> list[Edit] | None:
        """Edit today's text so as to turn the older lines at `offset` into `former`. None is a conflict."""
        first = sum(start < offset for start in self._older.starts)
        now, back = (Text(b"".join(side), self._is_code) for side in (present, former))
        has_same_lines = [*map(indentation, present)] == [*map(indentation, former)]
        if has_same_lines and now.tokens != back.tokens and (edits := self._by_token(first, now, back)):
            return edits
        span = self._lines_of(first, first + len(now.tokens)) if now.tokens else self._gap_before(first)
        if not span:
            return None
        if now.tokens:
            # The blank lines around these go with them, as far as today's text still has them.
            span = self._with_blank_lines(span, now.data)
        elif not back.tokens:
            return []  # A formatter has settled the blank lines.
        return [Edit(*span, self._restyled(b"".join(map(self._reindented, former))))]

    def _with_blank_lines(self, span: tuple[int, int], present: bytes) -> tuple[int, int]:
        start, end = span
        data = self._today.data
        for _ in range(present[: len(present) - len(present.lstrip())].count(b"\n")):
            above = data.rfind(b"\n", 0, max(start - 1, 0)) + 1
            start = start if data[above:start].strip() else above
        for _ in range(present[len(present.rstrip()) :].count(b"\n") - 1):
            below = data.find(b"\n", end) + 1 or end
            end = end if data[end:below].strip() else below
        return start, end

    def _by_token(self, first: int, now: Text, back: Text) -> list[Edit] | None:
        if max(len(now.tokens), len(back.tokens)) > MAX_TOKENS // 5:
            return None
        edits = []
        for tag, a, a_end, b, b_end in SequenceMatcher(None, now.tokens, back.tokens, False).get_opcodes():
            if tag == "equal":
                continue
            text = self._restyled(back.between(b, b_end))
            if b"\n" in text + now.between(a, a_end):
                return None
            if tag == "insert":
                edit = self._insertion(first + a, back, b, b_end, text)
            else:
                edit = self._replacement(first + a, first + a_end, text)
            if not edit:
                return None
            edits.append(edit)
        return edits

    def _insertion(self, at: int, back: Text, first: int, stop: int, text: bytes) -> Edit | None:
        if not (around := self._neighbours(at)):
            return None
        if not back.is_first(first) and around[0] >= 0:
            end = self._today.ends[around[0]]
            return Edit(end, end, back.data[back.ends[first - 1] : back.starts[first]] + text)
        if stop == len(back.tokens) or around[1] == len(self._today.tokens):
            return None
        start = self._today.starts[around[1]]
        return Edit(start, start, text + back.data[back.ends[stop - 1] : back.starts[stop]])

    def _replacement(self, first: int, stop: int, text: bytes) -> Edit | None:
        span = self._span(first, stop)
        if not span or first not in self._place or stop - 1 not in self._place:
            return None
        today = self._today
        start, end = today.starts[span[0]], today.ends[span[-1]]
        if not text and not self._older.is_first(first) and span[0]:
            gap = today.data[today.ends[span[0] - 1] : start]
            is_followed = today.data[end : end + 1] != b" " and today.data[end : end + 1].isalnum()
            if b"\n" not in gap and not is_followed:
                start -= len(gap)
        if not text and today.data[start - 1 : start] in b" \t\n([{" and span[-1] + 1 < len(today.tokens):
            following = today.starts[span[-1] + 1]
            end = following if self._older.is_first(first) or today.is_first(span[0]) else end
            if today.data[start - 1 : start] in b"([{" and b"\n" not in today.data[end:following]:
                end = following
        if text[-1:].isalnum() and re.match(rb"\w", today.data[end : end + 1]):
            text += b" "
        if text[:1].isalnum() and re.match(rb"\w", today.data[max(start - 1, 0) : start]):
            text = b" " + text
        return Edit(start, end, text)

    def _span(self, first: int, stop: int) -> range | None:
        """Find today's tokens for these older ones, if nothing but layout has changed among them."""
        places = [self._place[token] for token in range(first, stop) if token in self._place]
        if not places:
            return None
        span = range(places[0], places[-1] + 1)
        old, new = self._older.tokens[first:stop], self._today.tokens[span.start : span.stop]
        is_same = [t for t in old if t not in _LAYOUT] == [t for t in new if t not in _LAYOUT]
        return span if is_same else None

    def _lines_of(self, first: int, stop: int) -> tuple[int, int] | None:
        """Find the whole lines of today's text that hold just these older tokens."""
        if not (span := self._span(first, stop)):
            return None
        today = self._today
        start, last = today.line_start(span[0]), span[-1]
        wanted = open_brackets([self._older.between(first, stop)])
        while open_brackets([today.data[start : today.line_end(last)]]) != wanted:
            last += 1
            if today.tokens[last : last + 1] not in ([b")"], [b","]):
                return None
        end = today.line_end(last)
        spare = today.data[start : today.starts[span[0]]] + today.data[today.ends[span[-1]] : end]
        return (start, end) if set(TOKEN.findall(spare)) <= _LAYOUT else None

    def _neighbours(self, at: int) -> tuple[int, int] | None:
        """Find today's tokens on both sides of a place, if they are still side by side."""
        old = self._older.tokens
        left, right = at - 1, at
        if left >= 0 and left not in self._place and old[left] in _LAYOUT:
            left -= 1
        if right < len(old) and right not in self._place and old[right] in _LAYOUT:
            right += 1
        before = self._place.get(left) if left >= 0 else -1
        after = self._place.get(right) if right < len(old) else len(self._today.tokens)
        if before is None or after is None or not set(self._today.tokens[before + 1 : after]) <= _LAYOUT:
            return None
        return before, after

    def _gap_before(self, at: int) -> tuple[int, int] | None:
        """Find the place between two of today's lines for lines that come back before an older token."""
        if not (around := self._neighbours(at)):
            return None
        today, (before, after) = self._today, around
        if after < len(today.tokens) and not today.is_first(after):
            return None
        end = today.line_end(after - 1) if after else 0
        return (end, end) if before < 0 or today.data[end - 1 : end] == b"\n" else None

    def _reindented(self, line: bytes) -> bytes:
        own = indentation(line)
        if not line.strip() or own in self._indentations:
            return self._indentations.get(own, own) + line[len(own) :]
        old = min(filter(None, self._indentations), key=len, default=b"")
        return self._indentations[old] * (len(own) // len(old)) + line[len(own) :] if old else line

    def _restyled(self, text: bytes) -> bytes:
        """Give text that comes back the quotes and line endings that today's has."""
        if b"\r\n" in self._today.data:
            text = re.sub(rb"\r?\n", b"\r\n", text)
        if not self._quote or b'"""' in text or b"'''" in text:
            return text
        return _CODE_TOKEN.sub(lambda token: _requoted(token[0], self._quote), text)
