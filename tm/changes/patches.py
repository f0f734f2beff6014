"""The one place that asks git for a patch, and takes it apart."""

import os
import re
from collections.abc import Iterable

from tm.git import Git
from tm.model.patch import FilePatch
from tm.store.store import Store

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


def file_patches(
    store: Store, old_tree: str, new_tree: str, *options: str, paths: Iterable[str] = ()
) -> list[FilePatch]:
    """Compare two trees. `options` are for `git diff-tree`, and `paths` limit it to files or folders.

    A file that went and one that came are a rename if they are at least half the same.
    """
    output = Git(store.git_dir, env={"GIT_LITERAL_PATHSPECS": "1"}).run(
        *("-c", "core.quotePath=false", "diff-tree", "-r", "-z", "--patch-with-raw", "-M", *options),
        *(old_tree, new_tree, "--", *(path or "." for path in paths)),
    )
    # Names come from the listing, where git does not quote them. Patches follow in the same order.
    listing, _, patch = os.fsdecode(output).partition("\0\0")
    words = iter(listing.split("\0") if listing else ())
    sections = iter(re.split(r"(?m)^(?=diff --git )", patch)[1:])
    found = []
    for details in words:
        letter = details.split()[-1][0]
        former_path = next(words)
        path = next(words) if letter == "R" else former_path
        # A file that became a link, or the reverse, is a deletion followed by an addition.
        text = next(sections) + next(sections) if letter == "T" else next(sections)
        first_hunk = text.find("\n@@") + 1 or len(text)
        status = _STATUS.get(letter, "modified")
        found.append(FilePatch(path, status, former_path, text[:first_hunk], text[first_hunk:]))
    return found


def readable(file: FilePatch) -> str:
    """Give a file's hunks for people to read, or else a word on why it has none."""
    if file.body:
        text = "\n".join(line.removesuffix("\r") for line in file.hunk_lines())
        return os.fsencode(text).decode(errors="replace")
    if file.is_binary:
        return "(binary)"
    return "(permissions)" if "\nold mode" in file.header else ""
