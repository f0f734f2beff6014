"""Make a trial version one that the project's folder can hold, where its file system folds names."""

from tm.capture.spelling import Spellings
from tm.model.save_point import FOLDER, Manifest, parents, within
from tm.store.listing import Listing, Replacement, derive
from tm.store.reader import Reader
from tm.store.store import Store


def with_one_spelling(root: str, store: Store, today: Manifest, trial: Manifest) -> Manifest:
    """Give a trial in which a name that comes back replaces today's other spelling of it.

    When one file goes back from `Components/` to `components/`, such a file system moves all the others too.
    """
    disk = Spellings(root)
    with Reader(store) as reader:
        new = [path for path, old, entry in reader.changes(today.tree, trial.tree) if entry and not old]
    renames = {}
    for path in sorted({each for file in new for each in (*parents(file), file)}):
        there = disk.of(path)
        if there and (name := there.rpartition("/")[2]) != path.rpartition("/")[2]:
            renames[path[: path.rfind("/") + 1] + name] = path
    for old, back in renames.items():
        trial = _moved(store, trial, old, back)
    return trial


def _moved(store: Store, version: Manifest, old: str, new: str) -> Manifest:
    """Give a version with a file or folder merged into another, whose own files win."""
    edits: dict[str, Replacement | None] = {}
    with Reader(store) as reader:
        listing, top = Listing(reader, version), reader.entry(version.tree, old)
        if top and top.kind == FOLDER:
            files = {path: entry for path, entry in reader.walk(top.oid, f"{old}/") if entry.kind != FOLDER}
        else:
            files = {old: top} if top else {}
        for path, entry in files.items():
            edits[path], moved = None, new + path[len(old) :]
            if not any(map(listing.file, (moved, *parents(moved)))) and not listing.is_folder(moved):
                edits[moved] = entry.kind, entry.oid, version.mode(path, entry.kind)
    empty = [new + path[len(old) :] if within(path, old) else path for path in version.empty_folders]
    return derive(store, version._replace(empty_folders=empty), edits)
