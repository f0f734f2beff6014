"""Give written files the order of age that they had, since build tools decide by it what to make again."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise

from tm.model.ages import REPLACED, SECOND, Ages
from tm.restore.disk import parent
from tm.restore.products import in_output_folder, is_compiled
from tm.store.age_layers import times_of
from tm.store.reader import Reader

_WIDEST_GAP = 3 * SECOND
"""Longer gaps shrink to this, which keeps dates recent and is still seen by a tool that counts seconds."""
_MICROSECOND = 1000


def _moments(reader: Reader, ages: Ages, paths: Iterable[str], compiled: Collection[str]) -> dict[str, int]:
    """Give each file a time, of which only the order and the small gaps mean anything.

    Where the time was not seen on disk, a file that looks like a product goes before its sources.
    """
    recorded = times_of(reader, ages)
    unknown = min(recorded.values(), default=0) - 2 * SECOND
    moments = {}
    for path in paths:
        moment = recorded.get(path, unknown)
        if ages.guessed or not unknown < moment < REPLACED:
            if path in compiled:
                moment = unknown - 2 * SECOND
            elif in_output_folder(path.rpartition("/")[0]):
                moment -= SECOND
        moments[path] = moment
    return moments


def date_copy(reader: Reader, ages: Ages, copy: str, paths: list[str], compiled: Collection[str]) -> None:
    """Date the files of a new copy in their order, ending just before now."""
    if not paths:
        return
    moments = _moments(reader, ages, paths, compiled)
    newest_first = sorted(set(moments.values()), reverse=True)
    # The file system's own clock, so that whatever a build writes is newer.
    dates = {newest_first[0]: os.lstat(os.path.join(copy, paths[-1])).st_mtime_ns - SECOND}
    for newer, older in pairwise(newest_first):
        dates[older] = dates[newer] - min(newer - older, _WIDEST_GAP)
    for path, moment in moments.items():
        os.utime(os.path.join(copy, path), ns=(dates[moment], dates[moment]), follow_symlinks=False)


def date_restored(reader: Reader, ages: Ages, root: str, written: dict[str, str]) -> None:
    """Put the files that a restore has just written, each given with its object, in their order.

    They all stay newer than the rest of the folder, whose products were made from what they replace.
    """
    if len(written) < 2:
        return
    compiled = {path for path, oid in written.items() if is_compiled(reader.blob(oid))}
    moments = _moments(reader, ages, written, compiled)
    ranks = {moment: rank for rank, moment in enumerate(sorted(set(moments.values())))}
    start = 0
    for path, moment in moments.items():
        with suppress(OSError), parent(root, path) as (folder, name):
            start = start or os.lstat(name, dir_fd=folder).st_mtime_ns
            date = start + ranks[moment] * _MICROSECOND
            os.utime(name, ns=(date, date), dir_fd=folder, follow_symlinks=False)
