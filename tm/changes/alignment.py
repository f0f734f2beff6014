"""Pair the lines of two versions of a file, also where it has been indented anew.

A plain diff of such a file pairs lines that are equal by accident, and its hunks then mix unrelated code.
"""

from collections.abc import Iterator
from functools import cached_property

from tm.changes.patches import file_patches
from tm.model.patch import FilePatch
from tm.store.store import Store

Spans = list[tuple[slice, slice]]
"""Runs of changed lines: the older ones, and the newer ones that replace them."""
_FEW_LINES = 20


class Alignment:
    def __init__(self, store: Store, old_tree: str, new_tree: str) -> None:
        self._store = store
        self._trees = old_tree, new_tree

    @cached_property
    def _ignoring_spaces(self) -> dict[str, Spans]:
        files = file_patches(self._store, *self._trees, "-U0", "--diff-filter=MR", "--ignore-all-space")
        return {file.path: file.line_ranges() for file in files}

    def changed_lines(self, file: FilePatch, former: list[bytes], present: list[bytes]) -> Spans:
        plain = file.line_ranges()
        if _replaced(plain) <= _FEW_LINES:
            return plain
        loose = self._ignoring_spaces.get(file.path, [])
        if _replaced(plain) - _replaced(loose) <= _FEW_LINES:
            return plain
        end = slice(len(former), len(former)), slice(len(present), len(present))
        return _joined(_with_respaced_lines([*loose, end], former, present))


def _replaced(spans: Spans) -> int:
    return sum(old.stop - old.start for old, _ in spans)


def _with_respaced_lines(
    loose: Spans, former: list[bytes], present: list[bytes]
) -> Iterator[tuple[slice, slice]]:
    old_at = new_at = 0
    for old, new in loose:
        for was, now in zip(range(old_at, old.start), range(new_at, new.start), strict=True):
            if former[was] != present[now]:
                yield slice(was, was + 1), slice(now, now + 1)
        if old.start < old.stop or new.start < new.stop:
            yield old, new
        old_at, new_at = old.stop, new.stop


def _joined(spans: Iterator[tuple[slice, slice]]) -> Spans:
    joined: Spans = []
    for old, new in spans:
        if joined and (joined[-1][0].stop, joined[-1][1].stop) == (old.start, new.start):
            before = joined.pop()
            joined.append((slice(before[0].start, old.stop), slice(before[1].start, new.stop)))
        else:
            joined.append((old, new))
    return joined
