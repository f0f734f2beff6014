"""Read git objects, checking each against its hash, which git itself does not do."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

from tm.git import Batch, Git, GitError
from tm.model.errors import DamagedError, MissingObjectError
from tm.model.save_point import EXECUTABLE, FILE, FOLDER, LINK, Entry
from tm.store.store import Store
from tm.store.writer import EMPTY_TREE, Writer, loose_path, object_id

_ROW = re.compile(rb"(\d+ [^\0]*\0.{20})|.+", re.DOTALL)
"""A row of a tree or else, outside the group, all that is left."""


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def is_git_name(name: str, *, anywhere: bool = sys.platform == "darwin") -> bool:
    """Say whether a name means `.git` here or, with `anywhere`, on some file system."""
    if not anywhere:
        return name == ".git"
    visible = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", name)
    return visible.partition(":")[0].rstrip(". ").casefold() in (".git", "git~1")


def parse_tree(oid: str, data: bytes) -> dict[str, Entry]:
    """Read a tree's entries, refusing any that could write outside its own folder or into `.git`."""
    rows = _ROW.findall(data)
    if sum(map(len, rows)) != len(data):
        raise DamagedError(f"Folder record {oid[:12]} is malformed.")
    try:
        entries = dict(map(_parse_row, rows))
        if len(entries) < len(rows):
            raise ValueError(Counter(name for name, _ in map(_parse_row, rows)).most_common(1)[0][0])
    except ValueError as error:
        raise DamagedError(f"Folder record {oid[:12]} holds the unsafe entry {error.args[0]!r}.") from None
    return entries


@lru_cache(4096)  # One version of a folder has nearly all the rows of the last.
def _parse_row(row: bytes) -> tuple[str, Entry]:
    """Read one entry of a tree. Raises ValueError, with its name, if it is unsafe."""
    mode, _, rest = row.partition(b" ")
    kind, name = mode.decode(), os.fsdecode(rest[:-21])
    unsafe = name in ("", ".", "..") or "/" in name or is_git_name(name)
    if unsafe or kind not in (FILE, EXECUTABLE, LINK, FOLDER):
        raise ValueError(name)
    return name, Entry(kind, rest[-20:].hex())


class Reader:
    """Reads objects, for one thread. Wrong bytes raise DamagedError, and absent ones MissingObjectError."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.met_damage = False
        self._batch = Batch(Git(store.git_dir))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._batch.close()

    def read(self, kind: str, oid: str) -> bytes:
        try:
            found = self._batch.read(oid)
        except GitError:
            found = "unreadable", b""
        if found and found[0] == kind and object_id(*found) == oid:
            return found[1]
        self.met_damage = True
        self.store.distrust_cache()
        self._batch.close()  # A new process will see the object once it is healed.
        if found is None and not os.path.exists(loose_path(self.store, oid)):
            raise MissingObjectError(f"Object {oid[:12]} is absent from the store.")
        raise DamagedError(f"Object {oid[:12]} does not match its hash.")

    def blob(self, oid: str) -> bytes:
        return self.read("blob", oid)

    def tree(self, oid: str) -> dict[str, Entry]:
        return {} if oid == EMPTY_TREE else parse_tree(oid, self.read("tree", oid))

    def entry(self, tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(FOLDER, tree)
        for name in path.split("/") if path else ():
            found = self.tree(found.oid).get(name) if found and found.kind == FOLDER else None
        return found

    def walk(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Yield every entry, each folder before what it holds."""
        for name, entry in self.tree(tree).items():
            yield prefix + name, entry
            if entry.kind == FOLDER:
                yield from self.walk(entry.oid, f"{prefix}{name}/")

    def changes(self, old: str, new: str, prefix: str = "") -> Iterator[Change]:
        """Yield the files and links that differ. Folders that are the same on both sides are not read."""
        if old == new:
            return
        before, after = self.tree(old), self.tree(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            sides = before.get(name), after.get(name)
            files = [side if side and side.kind != FOLDER else None for side in sides]
            folders = [side.oid if side and side.kind == FOLDER else EMPTY_TREE for side in sides]
            if any(files):
                yield Change(prefix + name, files[0], files[1])
            yield from self.changes(folders[0], folders[1], f"{prefix}{name}/")


def edit_tree(reader: Reader, writer: Writer, tree: str, edits: Mapping[str, Entry | None]) -> str:
    """Write a tree with some paths replaced or, for None, removed."""
    entries = reader.tree(tree)
    below: dict[str, dict[str, Entry | None]] = {}
    for path, entry in edits.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = entry
        elif entry:
            entries[name] = entry
        else:
            entries.pop(name, None)
    for name, inner in below.items():
        held = entries.get(name)
        start = held.oid if held and held.kind == FOLDER else EMPTY_TREE
        edited = edit_tree(reader, writer, start, inner)
        if edited != EMPTY_TREE:
            entries[name] = Entry(FOLDER, edited)
        elif start != EMPTY_TREE:
            del entries[name]
    return writer.tree(entries, unless=tree)
