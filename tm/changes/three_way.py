"""Three-way merge of versions: their files, renames, permissions and empty folders."""

from collections.abc import Callable
from typing import NamedTuple

from tm.changes.patches import file_patches
from tm.changes.three_way_text import ThreeTexts, changed_side, merge_texts
from tm.model.save_point import FOLDER, LINK, Manifest
from tm.store.listing import Listing, Replacement, derive
from tm.store.reader import Reader
from tm.store.store import Store


class Merged(NamedTuple):
    manifest: Manifest
    """Only to be used if there are no conflicts, or as a rough picture."""
    conflicts: dict[str, set[str]]
    """Each path in conflict, with all the names that the file has in the three versions."""


class _FileState(NamedTuple):
    path: str
    oid: str
    permissions: tuple[str, int]
    """Its kind and its mode."""


class _MergeSide:
    """One version, and how it differs from the base."""

    def __init__(self, reader: Reader, base: Manifest, manifest: Manifest) -> None:
        self.manifest = manifest
        self.listing = Listing(reader, manifest)
        self._reader = reader
        self._base = base
        self.changes = list(reader.changes(base.tree, manifest.tree))

    def file(self, path: str) -> _FileState | None:
        entry = self.listing.file(path)
        if not entry:
            return None
        mode = 0 if entry.kind == LINK else self.manifest.mode(path, entry.kind)
        return _FileState(path, entry.oid, (entry.kind, mode))

    def renames(self, paths: set[str]) -> dict[str, str]:
        """Map those of the base's `paths` that this version has renamed to their names here."""
        gone = {change.path for change in self.changes if not change.new} & paths
        if not gone or all(change.old for change in self.changes):
            return {}
        found = file_patches(self._reader.store, self._base.tree, self.manifest.tree, "--diff-filter=R")
        return {each.former_path: each.path for each in found if each.former_path in gone}


def merge(
    store: Store, base: Manifest, ours: Manifest, theirs: Manifest, wanted: Callable[[str], bool]
) -> Merged:
    """Give `ours` with the changes from `base` to `theirs`, at the paths that are `wanted`."""
    with Reader(store) as reader:
        sides = (
            _MergeSide(reader, base, base),
            _MergeSide(reader, base, ours),
            _MergeSide(reader, base, theirs),
        )
        files, conflicts = _merge_files(reader, *sides, wanted)
        frame, folders = _merge_folders(*sides, wanted)
    result = derive(store, frame, files, folders)
    with Reader(store) as reader:
        # A file that comes back may have pushed out a folder of the same name, or the reverse.
        for change in reader.changes(ours.tree, result.tree):
            if change.path not in files:
                conflicts[change.path] = {change.path}
    return Merged(result, conflicts)


def changed_paths(reader: Reader, old: Manifest, new: Manifest) -> set[str]:
    """List the paths whose bytes or permissions differ."""
    paths = {change.path for change in reader.changes(old.tree, new.tree)}
    return paths | {path for path, _ in old.modes.items() ^ new.modes.items()}


def _merge_files(
    reader: Reader, base: _MergeSide, ours: _MergeSide, theirs: _MergeSide, wanted: Callable[[str], bool]
) -> tuple[dict[str, Replacement | None], dict[str, set[str]]]:
    paths = set(filter(wanted, changed_paths(reader, base.manifest, theirs.manifest)))
    their_names = {old: new for old, new in theirs.renames(paths).items() if new in paths}
    our_names = ours.renames(paths)
    conflicts: dict[str, set[str]] = {}
    removed: set[str] = set()
    written: dict[str, Replacement] = {}
    texts: list[tuple[_FileState, set[str], ThreeTexts]] = []
    for path in sorted(paths - set(their_names.values())):
        was, now, wish = (
            base.file(path),
            ours.file(our_names.get(path, path)),
            theirs.file(their_names.get(path, path)),
        )
        if wish in (was, now):
            continue
        names = {file.path for file in (was, now, wish) if file}
        if wish and not was and not now:
            result = wish
        elif was and now and not wish and was.oid == now.oid:
            removed.add(now.path)
            continue
        elif was and now and wish and _can_merge(reader, was, now, wish):
            result = _FileState._make(map(changed_side, was, now, wish))
            removed.add(now.path)
            if _all_differ(was.oid, now.oid, wish.oid):
                texts.append((result, names, ThreeTexts(*(reader.blob(f.oid) for f in (was, now, wish)))))
        else:
            conflicts[now.path if now else path] = names
            continue
        written[result.path] = result.permissions[0], result.oid, result.permissions[1]
    merged = merge_texts(reader.store, [three for *_, three in texts])
    for (file, names, _), data in zip(texts, merged, strict=True):
        if data is None:
            conflicts[file.path] = names
        else:
            written[file.path] = file.permissions[0], data, file.permissions[1]
    for path in list(written):
        if path not in removed and ours.file(path):
            conflicts[path] = {path}  # Another file has taken its name.
            del written[path]
    return {**dict.fromkeys(removed), **written}, conflicts


def _all_differ(*values: object) -> bool:
    return len(set(values)) == len(values)


def _can_merge(reader: Reader, *files: _FileState) -> bool:
    """Say whether the sides agree on a file's name and permissions, and on its bytes unless it is text."""
    paths, oids, permissions = zip(*files, strict=True)
    if _all_differ(*paths) or _all_differ(*permissions):
        return False
    links = [kind == LINK for kind, _ in permissions]
    if any(links):
        return not _all_differ(*zip(oids, permissions, strict=True))
    return not _all_differ(*oids) or not any(b"\0" in reader.blob(oid) for oid in oids)


def _merge_folders(
    base: _MergeSide, ours: _MergeSide, theirs: _MergeSide, wanted: Callable[[str], bool]
) -> tuple[Manifest, list[str]]:
    """Give ours with their folders' permissions and without the empty ones they lack, and those they add."""
    was, now, wish = base.manifest, ours.manifest, theirs.manifest
    gone = set(filter(wanted, set(was.empty_folders) - set(wish.empty_folders)))
    added = list(filter(wanted, set(wish.empty_folders) - set(was.empty_folders)))
    modes = dict(now.modes)
    for path in {path for path, _ in was.modes.items() ^ wish.modes.items()}:
        is_untouched = now.mode(path, FOLDER) == was.mode(path, FOLDER) and not ours.file(path)
        if theirs.listing.is_folder(path) and is_untouched and wanted(path):
            modes[path] = wish.mode(path, FOLDER)
            if modes[path] == now.usual_modes.get(FOLDER):
                del modes[path]
    return now._replace(modes=modes, empty_folders=sorted(set(now.empty_folders) - gone)), added
