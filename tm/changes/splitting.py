"""Cut a hunk of lines into parts that can each go back alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

from tm.changes.grammars import language_of
from tm.changes.tokens import TOKEN, WORD, bare, indentation, open_brackets
from tm.model.hunk import Hunk, HunkKind

_MAX_PAIRS = 10_000
_ALIKE = 0.5
_CONTINUES = re.compile(rb"\s*(?:(?:else|elif|except|finally|catch)\b|[.?:{)\]}+|&]|\*/?\s)")
_LEADS = re.compile(rb"\s*(?:@|#|//|/\*)")
_BRANCH = re.compile(rb"[\s}]*(?:else\s+)?(?:if|elif|else|case|when|unless)\b(.*)")
_IMPORT = re.compile(rb"(?:import|use|from\s+\S+\s+import)\s|(?:const|let|var)\s.*=\s*require\(")
_OPERATORS = frozenset(b"and or not in is None null nil undefined self this".split())

Unit = tuple[bytes, ...]
"""Lines that stand or fall together: a statement with its body, a definition, or an item of a list."""


def split(hunk: Hunk) -> list[Hunk]:
    """Cut a hunk into the smallest parts that can each go back alone, and that together equal it."""
    if hunk.kind != HunkKind.LINES or len(hunk.present) + len(hunk.former) < 2:
        return [hunk]
    is_source = bool(language_of(hunk.path))
    pieces = _pieces(hunk.former, hunk.present, is_source)
    return _as_hunks(hunk, _with_choices_whole(pieces) if is_source else pieces)


def imports_apart(hunk: Hunk) -> list[Hunk]:
    """Give each import a hunk of its own. Together they would tie all their users to each other."""
    is_source = hunk.kind == HunkKind.LINES and language_of(hunk.path)
    if not is_source or not any(map(_IMPORT.match, hunk.present + hunk.former)):
        return [hunk]
    pieces: list[tuple[Unit, Unit]] = []
    found = _pieces(hunk.former, hunk.present, True)
    for are_imports, run in groupby(found, lambda piece: any(map(_IMPORT.match, piece[0] + piece[1]))):
        own = list(run)
        pieces += own if are_imports else [_joined(own)]
    former, present = pieces[-1]
    if len(pieces) > 1 and not former and any(map(_IMPORT.match, present)):
        # The blank lines below belong to all of the imports.
        size = max(number for number, line in enumerate(present, 1) if line.strip())
        pieces[-1:] = [((), present[:size]), ((), present[size:])]
    return _as_hunks(hunk, pieces)


def _as_hunks(hunk: Hunk, pieces: list[tuple[Unit, Unit]]) -> list[Hunk]:
    parts: list[Hunk] = []
    start = hunk.start
    for former, present in pieces:
        if former != present:
            if parts and not present and not parts[-1].present and parts[-1].start == start:
                # Two insertions at one place would have no order.
                former = parts.pop().former + former
            parts.append(replace(hunk, start=start, present=present, former=former))
        start += len(present)
    return parts if len(parts) > 1 else [hunk]


def _pieces(former: Unit, present: Unit, is_source: bool) -> list[tuple[Unit, Unit]]:
    if _correspond(former, present):
        return _line_by_line(former, present, is_source)
    old_units, new_units = _units(former, is_source), _units(present, is_source)
    depths = {indentation(line) for side in (former, present) for line in _code(side)[:1]}
    ends_in_newline = all(side[-1].endswith(b"\n") for side in (former, present) if side)
    if old_units is None or new_units is None or len(depths) > 1 or not ends_in_newline:
        return [(former, present)]
    if len(old_units) * len(new_units) > _MAX_PAIRS:
        return [(former, present)]
    pieces: list[tuple[Unit, Unit]] = []
    old_at = new_at = 0
    for old, new in [*_pairs(old_units, new_units), (len(old_units), len(new_units))]:
        gone, added = sum(old_units[old_at:old], ()), new_units[new_at:new]
        if gone:
            # What replaced these lines is unlike them, so it is not known which part replaced which.
            pieces.append((gone, sum(added, ())))
        else:
            pieces += [((), unit) for unit in added]
        if old < len(old_units):
            pair = old_units[old], new_units[new]
            pieces += _pieces(*pair, is_source) if _correspond(*pair) else [pair]
        old_at, new_at = old + 1, new + 1
    return pieces


def _line_by_line(former: Unit, present: Unit, is_source: bool) -> list[tuple[Unit, Unit]]:
    """Pair lines that correspond. A changed line of code keeps with it the block that it opens."""
    pieces: list[tuple[Unit, Unit]] = []
    start = 0
    while start < len(present):
        stop, level = start + 1, len(indentation(present[start]))
        while is_source and former[start] != present[start] and stop < len(present):
            line = present[stop]
            if line.strip() and len(indentation(line)) <= level and not _CONTINUES.match(line):
                break
            stop += 1
        while stop > start + 1 and former[stop - 1] == present[stop - 1]:
            stop -= 1
        pieces.append((former[start:stop], present[start:stop]))
        start = stop
    return pieces


def _with_choices_whole(pieces: list[tuple[Unit, Unit]]) -> list[tuple[Unit, Unit]]:
    """Join a changed condition to the branches beside it that ask about the same thing.

    They divide the cases among them, so some old ones with some new ones make a choice that nobody wrote.
    """
    runs: list[list[tuple[Unit, Unit]]] = []
    subjects: set[bytes] = set()
    for piece in pieces:
        own = {word for side in piece for word in WORD.findall(_condition(side))} - _OPERATORS
        if own & subjects:
            runs[-1].append(piece)
        else:
            runs.append([piece])
        subjects = own
    joined: list[tuple[Unit, Unit]] = []
    for run in runs:
        is_redrawn = any(old and new and _condition(old) != _condition(new) for old, new in run)
        joined += [_joined(run)] if is_redrawn else run
    return joined


def _condition(lines: Unit) -> bytes:
    found = _BRANCH.match(bare(lines).lstrip())
    return found[1] if found else b""


def _joined(pieces: list[tuple[Unit, Unit]]) -> tuple[Unit, Unit]:
    former, present = (tuple(line for piece in pieces for line in piece[side]) for side in (0, 1))
    return former, present


def _code(lines: Sequence[bytes]) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _likeness(former: Unit, present: Unit) -> float:
    old, new = (TOKEN.findall(b"".join(side))[:200] for side in (former, present))
    old_words, new_words = ([token for token in side if token[:1].isalnum()] for side in (old, new))
    if old_words[:1] == new_words[:1] and len(old_words[:1]) == 1 and len(former) == len(present) == 1:
        return (1 + SequenceMatcher(None, old, new, autojunk=False).quick_ratio()) / 2
    return SequenceMatcher(None, old_words, new_words, autojunk=False).quick_ratio()


def _frame(line: bytes) -> object:
    """Describe what a line means for the lines around it."""
    ending = bare([line]).rstrip()[-1:]
    quotes = line.count(b'"""'), line.count(b"'''"), line.count(b"`") % 2
    clause = re.findall(rb"^\s*(try|except|finally|if|elif|else)\b|(</?\w+|/>)", line)
    return indentation(line), open_brackets([line]), ending if ending in b":,\\" else b"", quotes, clause


def _correspond(former: Unit, present: Unit) -> bool:
    """Say whether each line is an edit of the line in its place, and could go back alone."""
    if len(former) != len(present):
        return False
    pairs = [(old, new) for old, new in zip(former, present, strict=True) if old != new]
    if any(old in set(present) for old, _ in pairs[:100]):
        return False
    return all(_frame(old) == _frame(new) and _likeness((old,), (new,)) >= _ALIKE for old, new in pairs)


def _units(lines: Unit, is_source: bool) -> list[Unit] | None:
    """Cut lines before each statement of their outermost level. Give None for part of a statement."""
    code = _code(lines)
    if not code:
        return [lines] if lines else []
    level = len(indentation(code[0]))
    units: list[list[bytes]] = [[]]
    depth, in_string, is_complete = 0, False, False
    for line in lines:
        if line.strip() and not depth and not in_string:
            if len(indentation(line)) < level:
                return None
            if is_complete and len(indentation(line)) == level and not _CONTINUES.match(line):
                units.append([])
        units[-1].append(line)
        quotes = (
            line.count(b'"""')
            + line.count(b"'''")
            + (line.count(b"`") if not in_string or b"`" in line else 0)
        )
        if is_source and quotes % 2:
            in_string = not in_string
        elif not in_string:
            depth += sum(open_brackets([line]))
        if depth < 0:
            return None
        if line.strip():
            is_unfinished = bare([line]).rstrip().endswith((b"\\", b"=", b"+", b"&", b"|", b"=>"))
            is_complete = not _LEADS.match(line) and not is_unfinished and not line.lstrip().startswith(b"*")
    if depth or in_string or bare(code[-1:]).rstrip().endswith(b":"):
        return None
    return [tuple(unit) for unit in units]


def _pairs(former: list[Unit], present: list[Unit]) -> list[tuple[int, int]]:
    """Pair the most alike units first, keeping both sides in order."""
    scores = [(-_likeness(a, b), old, new) for old, a in enumerate(former) for new, b in enumerate(present)]
    pairs: list[tuple[int, int]] = []
    for score, old, new in sorted(scores):
        if -score >= _ALIKE and all((old - a) * (new - b) > 0 for a, b in pairs):
            pairs.append((old, new))
    return sorted(pairs)
