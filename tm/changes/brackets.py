"""Find the hunks that hold the two ends of one bracket or block."""

import re
from collections.abc import Callable, Iterator, Sequence

from tm.changes.grammars import language_of, parses
from tm.changes.lines import reverse
from tm.changes.tokens import bare, indentation, open_brackets
from tm.model.hunk import Hunk

_MAX_SPAN = 8
_MAX_PARSED_BYTES = 3_000_000
"""For one file. Past it, brackets are only counted."""
_CLAUSE = re.compile(rb"^([ \t]*)(try|except|finally|else|elif)\b", re.M)
_OPENING_TAG = re.compile(rb"(?<![\w<])<(?:[A-Za-z]|>)")


def _nesting(lines: Sequence[bytes]) -> tuple[int, ...]:
    text = b"".join(lines)
    tags = len(_OPENING_TAG.findall(text)) - text.count(b"</") - text.count(b"/>")
    comments = text.count(b"/*") - text.count(b"*/")
    return (*open_brackets(lines), tags, comments, text.count(b'"""') % 2, text.count(b"`") % 2)


def is_unbalanced(hunks: Sequence[Hunk]) -> bool:
    """Say whether reversing these changes how many brackets, tags, comments or long strings are open."""
    former = [line for hunk in hunks for line in hunk.former]
    return _nesting(former) != _nesting([line for hunk in hunks for line in hunk.present])


def _blocks(lines: Sequence[bytes]) -> object:
    """Describe what Python lines ask of the lines around them."""
    code = [line for line in lines if bare([line]).strip()]
    opens = bool(code) and bare(code[-1:]).rstrip().endswith(b":")
    depth = min((len(indentation(line)) for line in code), default=0)
    clauses = [found for found in _CLAUSE.findall(b"".join(code)) if len(found[0]) == depth]
    return opens, clauses, [indentation(line) for line in code[:1]] if lines and code else None


def may_not_parse(hunk: Hunk) -> bool:
    """Say cheaply whether reversing this hunk alone might break its file's structure."""
    if is_unbalanced([hunk]):
        return True
    if hunk.path.endswith(".json"):
        return len({b"".join(side).rstrip().endswith(b",") for side in (hunk.former, hunk.present)}) > 1
    if language_of(hunk.path) != "python":
        return False
    if not hunk.former or not hunk.present:
        lines = hunk.former or hunk.present
        return bare(lines).rstrip().endswith(b":") or bool(_CLAUSE.search(b"".join(lines)))
    return _blocks(hunk.former) != _blocks(hunk.present)


def bracket_links(path: str, data: bytes, hunks: list[Hunk]) -> Iterator[tuple[Hunk, Hunk]]:
    """Yield each of a file's hunks of lines with one that it needs for the file to parse."""
    hunks = sorted(hunks, key=lambda hunk: (hunk.start, hunk.end))
    doubtful = [hunk for hunk in hunks if may_not_parse(hunk)] if len(hunks) > 1 else []
    if not doubtful:
        return
    allowance = _MAX_PARSED_BYTES // (len(data) + 1) if parses(path, data) else 0
    known: dict[tuple[Hunk, ...], bool] = {}

    def is_whole(group: Sequence[Hunk]) -> bool:
        key = tuple(group)
        if key not in known:
            if len(known) >= allowance:
                return not is_unbalanced(group)
            if len(group) > 1 and is_unbalanced(group):
                return False
            known[key] = parses(path, reverse(data, group)) is not False
        return known[key]

    positions = {hunk: index for index, hunk in enumerate(hunks)}
    for index, hunk in enumerate(doubtful):
        if not is_whole([hunk]):
            group = _mending(doubtful, index, is_whole) or _mending(hunks, positions[hunk], is_whole)
            yield from ((hunk, other) for other in group or _closing(doubtful, hunk))


def _closing(hunks: list[Hunk], wanted: Hunk) -> list[Hunk]:
    """Find by counting alone the run of hunks, around this one, that closes all the brackets it opens."""
    run: list[Hunk] = []
    depth = [0, 0, 0]
    for hunk in hunks:
        counts = zip(open_brackets(hunk.former), open_brackets(hunk.present), strict=True)
        if any(change := [former - present for former, present in counts]):
            run.append(hunk)
            depth = [sum(pair) for pair in zip(depth, change, strict=True)]
            if not any(depth):
                if wanted in run:
                    return run
                run = []
    return []


def _mending(hunks: list[Hunk], index: int, is_whole: Callable[[Sequence[Hunk]], bool]) -> list[Hunk]:
    """Find the fewest neighbours with which one hunk leaves the file whole."""
    for size in range(2, min(_MAX_SPAN, len(hunks)) + 1):
        for start in range(max(index - size + 1, 0), min(index, len(hunks) - size) + 1):
            group = hunks[start : start + size]
            if is_whole(group):
                for other in group[1:-1]:
                    fewer = [hunk for hunk in group if hunk != other]
                    if other != hunks[index] and is_whole(fewer):
                        group = fewer
                return group
    return []
