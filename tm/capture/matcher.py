"""Ask git which ignore pattern matches a path, so that the rules are exactly git's."""

import os
from contextlib import suppress

from tm import git
from tm.git import Git, GitError
from tm.store.store import Store


class Matcher:
    """Matches against the .gitignore files under `top`, and the patterns in `excludes`."""

    def __init__(self, store: Store, top: str, excludes: bytes, ignore_case: bool) -> None:
        self._excludes_file = store.temporary()
        with open(self._excludes_file, "wb") as file:
            file.write(excludes)
        # The store's repository does the matching, so a broken .git in the project cannot stop a save.
        self._process = Git(store.git_dir, top).start(
            *("-c", f"core.excludesFile={self._excludes_file}"),
            *("-c", f"core.ignoreCase={ignore_case}"),
            *("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"),
        )

    def close(self) -> None:
        git.stop(self._process)
        with suppress(FileNotFoundError):
            os.unlink(self._excludes_file)

    def pattern(self, path: str) -> str:
        """Give the pattern that decides on a path, which starts with `!` if it keeps the path in."""
        assert self._process.stdin and self._process.stdout
        os.write(self._process.stdin.fileno(), os.fsencode(f"./{path}".rstrip("/")) + b"\0")
        answer = b""
        while answer.count(b"\0") < 4:
            if not (more := os.read(self._process.stdout.fileno(), 65536)):
                raise GitError(f"git could not tell whether {path} is ignored.", "Try again.")
            answer += more
        return os.fsdecode(answer.split(b"\0")[2])


def ignores(pattern: str) -> bool:
    """Say whether an answer of the matcher means that the path is ignored."""
    return bool(pattern) and not pattern.startswith("!")


def surely_matches(pattern: str, name: str, exceptions: list[str]) -> bool:
    """Say, without starting git, whether a pattern that ignores one file also ignores another beside it.

    Only a pattern that ends like `*.log` or `logs/*` can tell. `exceptions` are the `!` patterns in force.
    """
    start, star, end = pattern.rpartition("/")[2].replace("**", "*").partition("*")
    if not star or any(special in pattern for special in "[\\") or "*" in end or "?" in start + end:
        return False
    if not (name.isascii() and name.startswith(start) and name[len(start) :].endswith(end)):
        return False
    return not any(name.lower().endswith(_plain_ending(exception)) for exception in exceptions)


def _plain_ending(exception: str) -> str:
    """Give the text with which every name that a `!` pattern matches must end."""
    ending = exception[1:].rstrip().rstrip("/").lower()
    for special in "/*?]\\":
        ending = ending.rpartition(special)[2]
    return ending
