"""Three-way merge of text. Unlike git's, it joins edits to neighbouring lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from tm.changes.patches import file_patches
from tm.model.save_point import FILE
from tm.store.store import Store
from tm.store.writer import Writer

T = TypeVar("T")
_FURTHEST_SLIDE = 50


class ThreeTexts(NamedTuple):
    base: bytes
    ours: bytes
    theirs: bytes


class _Splice(NamedTuple):
    """Puts `lines` in place of the base's lines from `start` to `end`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def changed_side(base: T, ours: T, theirs: T) -> T:
    """Give their value if ours is still the base's, and otherwise ours."""
    return theirs if ours == base else ours


def merge_texts(store: Store, files: Sequence[ThreeTexts]) -> list[bytes | None]:
    """Merge each file. It gives None for one in which both sides changed the same lines."""
    if not files:
        return []
    endings = [_line_ends(file) for file in files]
    base, ours, theirs = (
        [_lines(file[side], ends[side]) for file, ends in zip(files, endings, strict=True)]
        for side in range(3)
    )
    results: list[bytes | None] = []
    both = zip(_splices(store, base, ours), _splices(store, base, theirs), strict=True)
    for file, ends, lines, (our_edits, their_edits) in zip(files, endings, base, both, strict=True):
        merged, end = _merge(lines, our_edits, their_edits), changed_side(*ends)
        is_open = changed_side(*(bool(text) and not text.endswith(b"\n") for text in file))
        results.append(None if merged is None else end.join(merged if is_open else [*merged, b""]))
    return results


def _line_ends(file: ThreeTexts) -> list[bytes]:
    """Give each side's line end. If one mixes both kinds, carriage returns count as part of the lines."""
    if any(0 < text.count(b"\r\n") < text.count(b"\n") for text in file):
        return [b"\n"] * 3
    usual = b"\r\n" if any(b"\r\n" in text for text in file) else b"\n"
    return [b"\r\n" if b"\r\n" in text else b"\n" if b"\n" in text else usual for text in file]


def _lines(text: bytes, end: bytes) -> list[bytes]:
    return text.removesuffix(end).split(end) if text else []


def _splices(store: Store, old: list[list[bytes]], new: list[list[bytes]]) -> list[list[_Splice]]:
    """Compare many files with one run of git."""
    with Writer(store) as writer:
        old_tree, new_tree = (
            writer.tree(
                {
                    str(n): (FILE, writer.add("blob", b"\n".join([*lines, b""])))
                    for n, lines in enumerate(side)
                }
            )
            for side in (old, new)
        )
    found: list[list[_Splice]] = [[] for _ in old]
    for patch in file_patches(store, old_tree, new_tree, "-U0", "--text", "--patience"):
        number = int(patch.path)
        found[number] = [_Splice(a.start, a.stop, tuple(new[number][b])) for a, b in patch.line_ranges()]
    return found


def _merge(base: list[bytes], ours: list[_Splice], theirs: list[_Splice]) -> list[bytes] | None:
    """Apply both sides' splices from the top down, or give None if two cannot be told apart."""
    waiting = sorted({*ours, *theirs}, reverse=True)
    placed: list[_Splice] = []
    while waiting:
        splice = waiting.pop()
        if not placed:
            placed.append(splice)
            continue
        floor = placed[-2].end if len(placed) > 1 else 0
        ceiling = waiting[-1].start if waiting else len(base)
        if not (pair := _reconciled(base, placed.pop(), splice, range(floor, ceiling + 1))):
            return None
        placed += pair
    merged: list[bytes] = []
    position = 0
    for start, end, lines in placed:
        merged += [*base[position:start], *lines]
        position = end
    return merged + base[position:]


def _reconciled(base: list[bytes], first: _Splice, second: _Splice, room: range) -> list[_Splice] | None:
    """Give splices, in order, that do what two do. They may move within `room`."""
    if first.end == second.start:  # One side may have made the other's insertion already.
        if first.start == first.end and second.lines[: len(first.lines)] == first.lines:
            return [second]
        if second.start == second.end and first.lines[-len(second.lines) :] == second.lines:
            return [first]
    if _comes_before(first, second):
        return [first, second]
    if not first.lines and not second.lines:
        return [_Splice(first.start, max(first.end, second.end), ())]
    if first.start == second.end:  # Sliding would only guess at the order of two insertions.
        return None
    for one in _equivalents(base, first, room):
        for other in _equivalents(base, second, room):
            if _comes_before(one, other):
                return [one, other]
            if _comes_before(other, one):
                return [other, one]
    return None


def _comes_before(first: _Splice, second: _Splice) -> bool:
    """Say whether one ends before the other begins. Two insertions at one place have no order."""
    return first.end <= second.start and first.start != second.end


def _equivalents(base: list[bytes], splice: _Splice, room: range) -> Iterator[_Splice]:
    """Yield a splice, and the others with the same effect.

    A block that begins or ends as its neighbour does can be inserted or deleted at several places,
    and a diff picks any of them.
    """
    yield splice
    if splice.lines and splice.start != splice.end:
        return
    start, end, lines = splice
    while start - 1 in room and splice.start - start < _FURTHEST_SLIDE:
        if base[start - 1] != (lines[-1] if lines else base[end - 1]):
            break
        start, end, lines = start - 1, end - 1, lines[-1:] + lines[:-1]
        yield _Splice(start, end, lines)
    start, end, lines = splice
    while end + 1 in room and start - splice.start < _FURTHEST_SLIDE:
        if base[end] != (lines[0] if lines else base[start]):
            break
        start, end, lines = start + 1, end + 1, lines[1:] + lines[:1]
        yield _Splice(start, end, lines)
