"""Keep the times of a save point's files, at a cost that follows the number of times that changed.

A manifest holds the last few. When they become too many, they move into a layer: a git tree with a blob
of times and the layer before it. Many save points share a layer.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tm.git import Git
from tm.model.ages import Ages
from tm.model.errors import DamagedError
from tm.model.save_point import FILE, FOLDER, SavePoint
from tm.store.state import Slot
from tm.store.store import Store

if TYPE_CHECKING:
    from tm.store.reader import Reader
    from tm.store.writer import Writer

MOST_RECENT = 64
"""With more times than this in a manifest, a layer is written."""
LEAST_RECENT = 32
"""This many of the newest stay in the manifest then."""
MOST_LAYERS = 200
_LATER = "ages of "
_LAYER_IN_COMMIT = r'(?m)^\{"ages":\{"depth":\d+,"guessed":\w+,"layer":"([0-9a-f]{40})"'


def updated(writer: "Writer", ages: Ages, every_time: Callable[[], dict[str, int]]) -> Ages:
    """Move the recent times into a layer, if they are too many. `every_time` gives those of all files."""
    if len(ages.recent) <= MOST_RECENT:
        return ages
    if ages.depth >= MOST_LAYERS:
        ages = Ages(every_time())
    times = json.dumps(ages.recent, separators=(",", ":"))
    entries = {"times": (FILE, writer.add("blob", times.encode()))}
    if ages.layer:
        entries["before"] = FOLDER, ages.layer
    newest = sorted(ages.recent, key=ages.recent.__getitem__)[-LEAST_RECENT:]
    return Ages({path: ages.recent[path] for path in newest}, writer.tree(entries), ages.depth + 1)


def times_of(reader: "Reader", ages: Ages) -> dict[str, int]:
    """Give every recorded time. Some may be of files that have gone, and a damaged layer gives none."""
    layers, oid = [ages.recent], ages.layer
    with suppress(DamagedError):
        while oid:
            entries = reader.tree(oid)
            layers.append(json.loads(reader.blob(entries["times"].oid)))
            oid = entries["before"].oid if "before" in entries else ""
    times: dict[str, int] = {}
    for layer in reversed(layers):
        times |= layer
    return times


def seen_later(point: SavePoint) -> Slot[Ages | None]:
    """Give the place for a save point's ages, if its files were touched while it was the newest."""
    return Slot(_LATER + point.commit, lambda: None, Ages._make)


def forget_deleted(store: Store) -> None:
    """Forget what was seen later of save points that are gone."""
    store.db.rows(
        "DELETE FROM state WHERE name LIKE ? AND name NOT IN (SELECT ? || commit_id FROM save_points)",
        *(f"{_LATER}%", _LATER),
    )


def needed_by(store: Store, points: Sequence[SavePoint]) -> set[str]:
    """List the layers of these save points. Git cannot find them, as only the manifests name them."""
    commits = "".join(f"{point.commit}\n" for point in points).encode()
    records = Git(store.git_dir).ask("cat-file", "--batch", "--buffer", stdin=commits)
    layers = set(re.findall(_LAYER_IN_COMMIT, records))
    later = (seen_later(point).get(store) for point in points)
    return layers | {ages.layer for ages in later if ages and ages.layer}
