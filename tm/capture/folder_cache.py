"""What a scan remembers of one folder. It is stored with `marshal`, which takes only plain tuples."""

import marshal
from operator import attrgetter
from typing import Any, NamedTuple, Self

from tm.capture.files import SAVED, SUBFOLDER, Fate
from tm.model.save_point import LINK

Stamp = tuple[int, int, int, int, int]
"""Mode, size, inode, mtime and ctime."""
stamp_of = attrgetter("st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")


class Seen(NamedTuple):
    """What the scan found under one name."""

    stamp: Stamp | None
    """None if the file could change again without its stamp changing."""
    is_folder: bool
    action: str
    reason: str
    """With `action`, the decision that the rules gave."""
    mtime: int
    fate: Fate


class CachedFolder(NamedTuple):
    listing: bytes
    """The names and their stamps; empty if any stamp cannot be trusted."""
    rules: bytes
    """A key for all the rules that decided what is saved here."""
    packed: bytes
    """A Seen for each name. It stays packed, since a folder that has not changed never needs it."""
    ignored: dict[str, list[str]]
    """The files that git ignores, by reason. They are in no other field, as their stamps do not matter."""
    subfolders: dict[str, tuple[str, int]]
    """The ones to enter, each with its permissions and the reason that its contents inherit."""
    unsaved: dict[str, tuple[Any, ...]]
    """The Fate of each name that is left out or is a gap."""
    modes: dict[tuple[str, int], int]
    """How many files there are of each kind and permissions."""
    databases: list[str]
    """The saved files that are SQLite databases."""
    children: dict[str, str]
    """The tree of each subfolder that has one."""
    tree: str | None

    @classmethod
    def of(cls, names: dict[str, Seen], listing: bytes, rules: bytes, ignored: dict[str, list[str]]) -> Self:
        subfolders, unsaved = {}, {}
        modes: dict[tuple[str, int], int] = {}
        for name, seen in names.items():
            fate = seen.fate
            if seen.stamp is None:
                listing = b""
            if fate.what == SUBFOLDER:
                subfolders[name] = seen.reason, fate.mode
            elif fate.what != SAVED:
                unsaved[name] = tuple(fate)
            elif fate.kind != LINK:
                modes[fate.kind, fate.mode] = modes.get((fate.kind, fate.mode), 0) + 1
        databases = [name for name, seen in names.items() if seen.fate.is_database]
        packed = marshal.dumps({name: (*seen[:-1], tuple(seen.fate)) for name, seen in names.items()})
        return cls(listing, rules, packed, ignored, subfolders, unsaved, modes, databases, {}, None)

    def names(self) -> dict[str, Seen]:
        return {
            name: Seen(stamp, is_folder, action, reason, mtime, Fate._make(fate))
            for name, (stamp, is_folder, action, reason, mtime, fate) in marshal.loads(self.packed).items()
        }
