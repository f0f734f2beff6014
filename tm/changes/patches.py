"""The one place that asks git for a patch, and takes it apart."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from tm.git import Git
from tm.model.patch import FilePatch
from tm.store.store import Store

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("-c", "core.quotePath=false", "diff-tree", "-r", "-z", "--patch-with-raw", "-M")
_PAIR = re.compile(rb"^([0-9a-f]{40} [0-9a-f]{40}\n)", re.MULTILINE)
_AT_ONCE = 50


def file_patches(
    store: Store, old_tree: str, new_tree: str, *options: str, paths: Iterable[str] = ()
) -> list[FilePatch]:
    """Compare two trees. `options` are for `git diff-tree`, and `paths` limit it to files or folders.

    A file that went and one that came are a rename if they are at least half the same.
    """
    git = Git(store.git_dir, env={"GIT_LITERAL_PATHSPECS": "1"})
    return _parsed(git.run(*_DIFF, *options, old_tree, new_tree, "--", *(path or "." for path in paths)))


def many_file_patches(store: Store, pairs: Sequence[tuple[str, str]]) -> Iterator[list[FilePatch]]:
    """Yield what `file_patches` gives for each pair of trees, starting git once for many."""
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        asked = [f"{old} {new}\n".encode() for old, new in some]
        output = Git(store.git_dir).run(*_DIFF, "--stdin", stdin=b"".join(asked))
        # Git repeats each line before its answer. It passes over a pair that it cannot read.
        pieces = _PAIR.split(output)
        if pieces[1::2] == asked:
            yield from map(_parsed, pieces[2::2])
        else:
            yield from (file_patches(store, *pair) for pair in some)


def _parsed(output: bytes) -> list[FilePatch]:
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
