"""Look paths up in a version, and derive one version from another."""

from collections.abc import Iterable, Mapping
from functools import cache

from tm.model.save_point import FOLDER, LINK, Entry, Manifest, parents
from tm.store.reader import Reader, edit_tree
from tm.store.store import Store
from tm.store.writer import Writer

Replacement = tuple[str, str | bytes, int]
"""A file's kind, its object or its bytes, and its permissions."""


class Listing:
    """Looks up many paths in one version, reading each folder once."""

    def __init__(self, reader: Reader, manifest: Manifest) -> None:
        self._read = cache(reader.tree)
        self._tree = manifest.tree
        self._empty = set(manifest.empty_folders)

    def _entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        holder = self._entry(folder) if folder else Entry(FOLDER, self._tree)
        return self._read(holder.oid).get(name) if holder and holder.kind == FOLDER else None

    def file(self, path: str) -> Entry | None:
        entry = self._entry(path)
        return entry if entry and entry.kind != FOLDER else None

    def is_folder(self, path: str) -> bool:
        entry = self._entry(path)
        return entry.kind == FOLDER if entry else path in self._empty


def derive(
    store: Store, base: Manifest, files: Mapping[str, Replacement | None], folders: Iterable[str] = ()
) -> Manifest:
    """Give `base` with some files replaced or, for None, removed, and with some more empty folders.

    The files that are put in are the newest.
    """
    edits: dict[str, Entry | None] = dict.fromkeys(files)
    modes = {path: mode for path, mode in base.modes.items() if path not in files}
    with Reader(store) as reader, Writer(store) as writer:
        for path, replacement in files.items():
            if replacement:
                kind, content, mode = replacement
                edits[path] = Entry(
                    kind, content if isinstance(content, str) else writer.add("blob", content)
                )
                if kind != LINK and mode != base.usual_modes[kind]:
                    modes[path] = mode
        tree = edit_tree(reader, writer, base.tree, edits)
    with Reader(store) as reader:
        filled = Listing(reader, base._replace(tree=tree, empty_folders=[]))
        wanted = {each for path in (*base.empty_folders, *folders) for each in (path, *parents(path))}
        empty = {
            path
            for path in wanted
            if not filled.is_folder(path) and not any(map(filled.file, (path, *parents(path))))
        }
        modes = {
            path: mode
            for path, mode in modes.items()
            if path in empty or filled.file(path) or filled.is_folder(path)
        }
    written = [path for path, replacement in files.items() if replacement]
    return base._replace(
        tree=tree, modes=modes, empty_folders=sorted(empty), ages=base.ages.with_newest(written)
    )


def is_saved(reader: Reader, manifest: Manifest, path: str) -> bool:
    return bool(reader.entry(manifest.tree, path)) or path in manifest.empty_folders
