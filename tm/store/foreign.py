"""Take in save points that were made elsewhere. Nothing about them is trusted."""

import os
import re

import msgspec

from tm.git import Batch
from tm.model.errors import DamagedError
from tm.model.save_point import FOLDER, LINK, USUAL_MODES, Manifest
from tm.store.manifests import parse_commit
from tm.store.reader import is_git_name, parse_tree
from tm.store.writer import Writer, object_id

MAX_ENTRIES = 2_000_000
MAX_BYTES = 50 << 30
_MAX_DEPTH = 200

_REF_NAME = r"[^\x00-\x20\x7f~^:?*\[\\]{0,1000}"


class Intake:
    """Copies objects from another repository, checking each hash and each name."""

    def __init__(self, source: Batch, writer: Writer) -> None:
        self._source = source
        self._writer = writer
        self._sizes: dict[tuple[str, str], tuple[int, int, int]] = {}

    def read(self, kind: str, oid: str) -> bytes:
        found = self._source.read(oid)
        if not found or found[0] != kind or object_id(*found) != oid:
            raise DamagedError(f"Object {oid[:12]} is absent or does not match its hash.")
        return found[1]

    def take(self, commit: str) -> Manifest:
        """Check a save point and copy it, with all its files, into the store."""
        data = self.read("commit", commit)
        try:
            header = data.partition(b"\n\n")[0]
            if not re.fullmatch(rb"tree [0-9a-f]{40}\nauthor [^\n]*\ncommitter [^\n]*", header):
                raise ValueError("it is not a parentless commit")
            # Parsing trips over a record of the wrong shape, and converting checks every value's type.
            manifest = msgspec.convert(parse_commit(data), Manifest)
            _refuse_odd_values(manifest)
        except (
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            RecursionError,
            msgspec.MsgspecError,
        ) as error:
            raise DamagedError(f"Its record is not a save point's: {error}.") from None
        self._copy(FOLDER, manifest.tree, 0)
        self._writer.add("commit", data)
        return manifest

    def _copy(self, kind: str, oid: str, depth: int) -> tuple[int, int, int]:
        """Copy an object and all below it. Gives the entries, bytes and levels that it unfolds to."""
        if (kind, oid) not in self._sizes and depth <= _MAX_DEPTH:
            data = self.read("tree" if kind == FOLDER else "blob", oid)
            entries, size, levels = 1, len(data), 0
            if kind == LINK and (b"\0" in data or not 0 < len(data) < 4096):
                raise DamagedError("It holds a link that no file system allows.")
            for name, entry in parse_tree(oid, data).items() if kind == FOLDER else ():
                _refuse_unsafe(name)
                inner = self._copy(entry.kind, entry.oid, depth + 1)
                entries, size, levels = entries + inner[0], size + inner[1], max(levels, inner[2] + 1)
            self._writer.add("tree" if kind == FOLDER else "blob", data)
            self._sizes[kind, oid] = entries, size, levels
        entries, size, levels = self._sizes.get((kind, oid), (0, 0, 0))
        if entries > MAX_ENTRIES or size > MAX_BYTES or depth + levels > _MAX_DEPTH:
            raise DamagedError("It unfolds to more than 2 million files, 50 GB or 200 levels.")
        return entries, size, levels


def _refuse_odd_values(manifest: Manifest) -> None:
    """Refuse a manifest whose values have the right types, but are none that a save could have written."""
    state, modes = manifest.git, [*manifest.usual_modes.values(), *manifest.modes.values()]
    names = [state.branch, *(tag.name for tag in state.tags)]
    valid = {
        "permissions": manifest.usual_modes.keys() == USUAL_MODES.keys()
        and all(0 <= mode <= 0o777 for mode in modes),
        "plain values": all("\0" not in value for value in manifest.plain.values()),
        "time": 0 <= manifest.time < 1e11,
        "file times": all(abs(time) < 1 << 63 for time in manifest.ages.recent.values()),
        "trigger": re.fullmatch("[a-z -]{1,40}", manifest.trigger),
        "git commit": re.fullmatch("([0-9a-f]{40,64})?", state.head),
        "branch or tag names": all(re.fullmatch(_REF_NAME, name) for name in names),
        "tags": len(state.tags) <= 3 and all(tag.distance >= 0 for tag in state.tags),
    }
    for what, is_valid in valid.items():
        if not is_valid:
            raise ValueError(f"its {what} cannot be right")
    for path in (*manifest.empty_folders, *manifest.modes):
        for name in path.split("/"):
            _refuse_unsafe(name)


def _refuse_unsafe(name: str) -> None:
    if name in ("", ".", "..") or b"\0" in os.fsencode(name) or is_git_name(name, anywhere=True):
        raise DamagedError(f"It holds the unsafe name {name!r}.")
