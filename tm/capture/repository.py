"""What a save needs to know from a project's git repository. It is only ever read."""

import hashlib
import os
import sys
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tm import git
from tm.git import Git, GitError
from tm.model.files import read_small, stamp
from tm.model.save_point import GitState, Tag, parents
from tm.store.store import Store

if TYPE_CHECKING:
    from subprocess import Popen

Memory = dict[str, tuple[Any, Any]]
"""Answers from git, each with the state of the files it rests on, so that most saves start no process."""


def git_state(repository: Git, revision: str = "HEAD") -> GitState:
    head = repository.ask("rev-parse", "--verify", "-q", f"{revision}^{{commit}}")
    branch = repository.ask("symbolic-ref", "-q", "--short", "HEAD") if revision == "HEAD" else ""
    tags: dict[str, Tag] = {}
    for options in (["--tags"], ["--tags", "--match", "*[0-9]*"], []) if head else ():
        described = repository.ask("describe", "--long", *options, head).rsplit("-", 2)
        if len(described) == 3:
            tags[described[0]] = Tag(described[0], int(described[1]), annotated=not options)
        elif not tags:
            break
    return GitState(head, branch, tuple(tags.values()))


class Repository:
    """The ignore rules and tracked files for `folder`, which lies in the work tree `top`.

    With no `git_dir` it is a plain folder, whose .gitignore files still count.
    """

    def __init__(self, store: Store, memory: Memory, folder: str, top: str, git_dir: str | None) -> None:
        self._store = store
        self._memory = memory
        self._folder = folder
        self._top = top
        self._git_dir = git_dir
        self._inside = os.path.relpath(folder, top)
        self._matcher: Popen[bytes] | None = None
        self._excludes_file = store.temporary()

    def close(self) -> None:
        if self._matcher:
            git.stop(self._matcher)
            with suppress(FileNotFoundError):
                os.unlink(self._excludes_file)

    @cached_property
    def key(self) -> bytes:
        """A hash of all that decides what is saved, apart from the folder's own .gitignore files."""
        above = ["", *parents(self._inside)] if self._inside != "." else []
        rules = [read_small(os.path.join(self._top, folder, ".gitignore")) for folder in above]
        tracked = ""
        if self._git_dir:
            index = [f"{self._git_dir}/index", f"{git.common_dir(self._git_dir)}/config"]
            tracked = self._remember("tracked", index, lambda: hashlib.sha256(self._listing).hexdigest())
        return hashlib.sha256(repr((self._top, tracked, self._excludes, rules)).encode()).digest()

    def state(self) -> GitState:
        if not self._git_dir:
            return GitState()
        common, repository = git.common_dir(self._git_dir), Git(self._git_dir)
        shared = (git.current_ref(self._git_dir), "packed-refs", "refs/tags", "reftable/tables.list")
        own = [f"{self._git_dir}/{name}" for name in ("HEAD", "reftable/tables.list")]
        files = own + [f"{common}/{name}" for name in shared]

        def ask() -> object:
            head, branch, tags = git_state(repository)
            return head, branch, [tuple(tag) for tag in tags]

        return GitState.from_plain(*self._remember("state", files, ask))

    def hides_folder(self) -> bool:
        """Say whether an outer repository ignores the whole project, as one for dotfiles in HOME does."""
        if self._inside == ".":
            return False
        name = f"hidden:{self._folder}"
        if self._memory.get(name, (None,))[0] != self.key:
            self._memory[name] = self.key, not self._listing and bool(self.ignored(""))
        return bool(self._memory[name][1])

    def tracks(self, path: str, folder: bool) -> bool:
        """Say whether git tracks this file, or anything in this folder."""
        tracked = self._tracked
        position = bisect_left(tracked, path)
        if tracked[position : position + 1] == [path]:
            return True
        position = bisect_left(tracked, path + "/", position)
        return folder and position < len(tracked) and tracked[position].startswith(path + "/")

    def ignored(self, path: str) -> str | None:
        """Give the pattern that ignores a path. Git decides, so the rules are exactly git's."""
        matcher = self._matcher = self._matcher or self._start_matcher()
        assert matcher.stdin and matcher.stdout
        os.write(matcher.stdin.fileno(), os.fsencode(f"./{self._inside}/{path}".rstrip("/")) + b"\0")
        answer = b""
        while answer.count(b"\0") < 4:
            if not (more := os.read(matcher.stdout.fileno(), 65536)):
                raise GitError(f"git could not tell whether {path} is ignored.", "Try again.")
            answer += more
        pattern = os.fsdecode(answer.split(b"\0")[2])
        return pattern if pattern and not pattern.startswith("!") else None

    def _start_matcher(self) -> "Popen[bytes]":
        # The store's repository does the matching, so a broken .git in the project cannot stop a save.
        with open(self._excludes_file, "wb") as file:
            file.write(self._excludes)
        return Git(self._store.git_dir, self._top).start(
            *("-c", f"core.excludesFile={self._excludes_file}"),
            *("-c", f"core.ignoreCase={sys.platform == 'darwin'}"),
            *("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"),
        )

    @cached_property
    def _listing(self) -> bytes:
        if not self._git_dir:
            return b""
        try:
            return Git(self._git_dir, self._top, cwd=self._folder).run("ls-files", "-z")
        except GitError:
            return b""  # A damaged repository is when save points matter most.

    @cached_property
    def _tracked(self) -> list[str]:
        return sorted(os.fsdecode(self._listing).split("\0"))

    @cached_property
    def _excludes(self) -> bytes:
        if not self._git_dir:
            return b""
        home = self._store.home
        common, user = git.common_dir(self._git_dir), Git(self._git_dir, self._top, as_user=home.environ)
        xdg = os.path.join(home.environ.get("XDG_CONFIG_HOME") or home.expand("~/.config"), "git")
        configs = [home.expand("~/.gitconfig"), f"{xdg}/config", f"{common}/config"]
        chosen = self._remember(
            "excludes", configs, lambda: user.ask("config", "--path", "core.excludesFile")
        )
        files = os.path.join(self._top, chosen or f"{xdg}/ignore"), f"{common}/info/exclude"
        return b"\n".join(map(read_small, files))

    def _remember(self, question: str, files: list[str], ask: Callable[[], object]) -> Any:
        """Give the remembered answer to a question, asking again if one of `files` has changed."""
        name, stamps = f"{question}:{self._folder}", [stamp(path) for path in files]
        if self._memory.get(name, (None,))[0] != stamps:
            self._memory[name] = stamps, ask()
        return self._memory[name][1]
