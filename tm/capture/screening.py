"""Hide the version-control folders that save points of format 1 hold.

Such a save point cannot be rewritten, because its hash is its identity. So whatever restores, compares or
copies one works on a screened version of it.
"""

from collections.abc import Iterator
from contextlib import suppress

from tm.capture.tracked import Tracked
from tm.capture.version_control import is_version_control
from tm.model.errors import DamagedError
from tm.model.reasons import Reason, Why
from tm.model.save_point import FOLDER, MANIFEST_FORMAT, Entry, Manifest, within
from tm.secrets.values import without_credentials
from tm.store.home import owner
from tm.store.listing import derive
from tm.store.reader import Reader
from tm.store.store import Store

_clean_trees: set[str] = set()
"""Trees known to hold none, so that a search reads the folders that its versions share only once."""


def screened(store: Store, manifest: Manifest, *, always: bool = False) -> Manifest:
    """Give a version as a save would record it today, with no version-control folder.

    Files that git tracks, now or in the commit that was checked out then, are fixtures and stay.
    A manifest of today's format is taken at its word, unless `always` is given.
    """
    if manifest.format >= MANIFEST_FORMAT and not always:
        return manifest
    manifest, tracked = (
        manifest._replace(format=MANIFEST_FORMAT, plain=without_credentials(manifest.plain)),
        Tracked(owner(store.folder) or store.folder),
    )
    with Reader(store) as reader:
        found = dict(_find(reader, manifest.tree, ""))
    empty = [path for path in manifest.empty_folders if is_version_control(path.rpartition("/")[2])]
    hidden = [path for path in empty if not any(within(path, top) for top in found)]
    for top, files in found.items():
        own = [path for path in files if not (path in tracked or tracked.in_commit(manifest.git.head, path))]
        hidden += [top] if own == files else own
    if not hidden:
        return manifest
    tops, why = [*found, *empty], Reason(Why.VERSION_CONTROL)

    def is_outside(path: str) -> bool:
        return not any(within(path, top) for top in tops)

    manifest = manifest._replace(
        empty_folders=list(filter(is_outside, manifest.empty_folders)),
        gaps={path: gap for path, gap in manifest.gaps.items() if is_outside(path)},
        left_out={path: reason for path, reason in manifest.left_out.items() if is_outside(path)}
        | dict.fromkeys(hidden, why),
    )
    holders = [top.rpartition("/")[0] for top in tops if "/" in top]
    return derive(store, manifest, dict.fromkeys(hidden), holders)


def _find(reader: Reader, tree: str, prefix: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each version-control folder or file in a tree, with the files that it consists of."""
    if tree in _clean_trees:
        return
    found: list[tuple[str, list[str]]] = []
    for name, entry in _entries(reader, tree).items():
        path = prefix + name
        if entry.kind != FOLDER:
            if is_version_control(name):
                found.append((path, [path]))
        elif is_version_control(name, _entries(reader, entry.oid)):
            found.append((path, list(_files(reader, entry.oid, f"{path}/"))))
        else:
            found += _find(reader, entry.oid, f"{path}/")
    if not found and not reader.met_damage:
        _clean_trees.add(tree)
    yield from found


def _files(reader: Reader, tree: str, prefix: str) -> Iterator[str]:
    for name, entry in _entries(reader, tree).items():
        if entry.kind == FOLDER:
            yield from _files(reader, entry.oid, f"{prefix}{name}/")
        else:
            yield prefix + name


def _entries(reader: Reader, tree: str) -> dict[str, Entry]:
    """Read a tree, taking a damaged one as empty. Whoever needs its files reports the damage."""
    with suppress(DamagedError):
        return reader.tree(tree)
    return {}
