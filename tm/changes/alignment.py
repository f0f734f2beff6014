"""Pair the lines of two versions of a file, also where it has been indented anew.

A plain diff of such a file pairs lines that are equal by accident, and its hunks then mix unrelated code.
"""

from collections.abc import Iterator

from tm.git import Git
from tm.model.patch import line_ranges
from tm.store.store import Store

Spans = list[tuple[slice, slice]]
"""Runs of changed lines: the older ones, and the newer ones that replace them."""
_FEW_LINES = 8
_DIFF = "diff", "--no-ext-diff", "--no-color", "--text", "-U0", "--inter-hunk-context=0", "--ignore-all-space"


def changed_lines(
    store: Store, plain: Spans, blobs: tuple[str, str], former: list[bytes], present: list[bytes]
) -> Spans:
    """Give the runs that a plain diff found or, if many of its lines differ only in spaces, better ones."""
    gone, come = (
        {line.strip(): line for span in plain for line in lines[span[side]]}
        for side, lines in enumerate((former, present))
    )
    if sum(come.get(words, line) != line for words, line in gone.items()) <= _FEW_LINES:
        return plain
    loose = line_ranges(Git(store.git_dir).run(*_DIFF, *blobs).decode(errors="replace"))
    end = slice(len(former), len(former)), slice(len(present), len(present))
    return _joined(_with_respaced_lines([*loose, end], former, present))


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
