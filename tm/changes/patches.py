"""The patch between two save points, file by file."""

import os
import re
from itertools import groupby
from typing import NamedTuple

from tm.git import Git
from tm.store.store import Store

_STATUS = {"A": "added", "D": "deleted"}


class FilePatch(NamedTuple):
    path: str
    status: str
    added: int
    removed: int
    patch: str
    """From the first `@@` on, or a word on why there is none."""


def file_patches(store: Store, old_tree: str, new_tree: str) -> list[FilePatch]:
    output = Git(store.git_dir).run("diff-tree", "-r", "-z", "--patch-with-raw", old_tree, new_tree)
    listing, _, patch = output.partition(b"\0\0")
    names = os.fsdecode(listing).split("\0")
    # A file that became a link has two patches under one header.
    sections = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))[1:]
    bodies = (
        "".join(map(_body, group)) for _, group in groupby(sections, lambda text: text.partition("\n")[0])
    )
    found = []
    for details, path, body in zip(names[::2], names[1::2], bodies, strict=False):
        signs = [line[:1] for line in body.split("\n")]
        found.append(
            FilePatch(
                path,
                _STATUS.get(details[-1], "modified"),
                signs.count("+"),
                signs.count("-"),
                body.rstrip("\n"),
            )
        )
    return found


def _body(section: str) -> str:
    header, mark, hunks = section.partition("\n@@")
    if mark:
        return f"@@{hunks}".replace("\r\n", "\n")
    return (
        "(binary)\n" if "\nBinary files " in header else "(permissions)\n" if "\nold mode" in header else ""
    )
