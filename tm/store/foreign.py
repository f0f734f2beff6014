"""Take in save points that were made elsewhere. Nothing about them is trusted."""

import json
import os
import re
from typing import Annotated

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

_Mode = Annotated[int, msgspec.Meta(ge=0, le=0o777)]
_RefName = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x20\x7f~^:?*\[\\]{0,1000}\Z")]


class _Git(msgspec.Struct, forbid_unknown_fields=True):
    head: Annotated[str, msgspec.Meta(pattern=r"\A([0-9a-f]{40,64})?\Z")]
    branch: _RefName
    tags: Annotated[
        list[tuple[_RefName, Annotated[int, msgspec.Meta(ge=0)], bool]], msgspec.Meta(max_length=3)
    ]


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    usual_modes: dict[str, _Mode]
    modes: dict[str, _Mode]
    empty_folders: list[str]
    gaps: dict[str, str]
    config: dict[str, dict[str, str]]
    plain: dict[str, Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")]]
    left_out: dict[str, str]
    time: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    trigger: Annotated[str, msgspec.Meta(pattern=r"\A[a-z -]{1,40}\Z")]
    git: _Git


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
        data = self.read("commit", commit)
        try:
            header, _, message = data.partition(b"\n\n")
            if not re.fullmatch(rb"tree [0-9a-f]{40}\nauthor [^\n]*\ncommitter [^\n]*", header):
                raise ValueError("it is not a parentless commit")
            msgspec.convert(json.loads(message), _Manifest)
            manifest = parse_commit(data)
            if manifest.usual_modes.keys() != USUAL_MODES.keys():
                raise ValueError("its permissions are incomplete")
            for path in (*manifest.empty_folders, *manifest.modes):
                for name in path.split("/"):
                    _refuse_unsafe(name)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise DamagedError(f"Its record is not a save point's: {error}.") from None
        self._copy(FOLDER, manifest.tree, 0)
        self._writer.add("commit", data)
        return manifest

    def _copy(self, kind: str, oid: str, depth: int) -> tuple[int, int, int]:
        """How many entries, bytes and levels it unfolds to. A small tree can unfold to a huge one."""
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


def _refuse_unsafe(name: str) -> None:
    if name in ("", ".", "..") or b"\0" in os.fsencode(name) or is_git_name(name, anywhere=True):
        raise DamagedError(f"It holds the unsafe name {name!r}.")
