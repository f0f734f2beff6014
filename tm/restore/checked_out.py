"""A commit as the project's folder would hold it, for restoring one."""

import os
from contextlib import suppress

from tm import git
from tm.git import Git, GitError
from tm.model.reasons import Reason, Why
from tm.model.save_point import LINK, Manifest
from tm.project.project import Project
from tm.store.listing import Listing, Replacement, derive
from tm.store.reader import Reader

_CONVERSIONS = ("filter", "eol", "ident", "working-tree-encoding")


def as_checked_out(project: Project, sha: str, commit: Manifest, present: Manifest) -> Manifest:
    """Turn a commit into the version that checking it out would give.

    Git does not record empty folders, most permissions or the original line ends, so those stay as they
    are now. Git's own conversions are applied. A filter is a program, so its files are left out.
    """
    top, git_dir = git.enclosing(project.root) or ("", "")
    repository = Git(git_dir, top, cwd=project.root, as_user=project.environ)
    rows = repository.ask("ls-files", "-z", "--eol").split("\0")
    now_crlf = {row.partition("\t")[2] for row in rows if row.split()[:2] == ["i/lf", "w/crlf"]}
    files: dict[str, Replacement | None] = {}
    left_out = {}
    with Reader(project.store) as reader:
        now, then = Listing(reader, present), Listing(reader, commit)
        modes = {}
        for path, mode in present.modes.items():
            kinds = [entry.kind if (entry := side.file(path)) else None for side in (now, then)]
            if kinds[0] == kinds[1]:
                modes[path] = mode
        commit = commit._replace(usual_modes=present.usual_modes, modes=modes)
        changes = reader.changes(present.tree, commit.tree)
        differing = {path: new for path, _, new in changes if new and new.kind != LINK}
        attributes, smudging = _attributes(repository, list(differing)), _smudging(repository)
        for path, entry in differing.items():
            given, data = attributes.get(path, {}), None
            if given.get("filter") in smudging:
                files[path], left_out[path] = None, Reason(Why.NEEDS_FILTER, given["filter"])
            elif path in now_crlf and given.keys() <= {"filter", "eol"}:
                data = reader.blob(entry.oid).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            elif given and "filter" not in given:
                with suppress(GitError):  # A submodule's files are not in this repository.
                    data = repository.run(
                        "cat-file", "--filters", f"{sha}:{git.prefix(top, project.root)}{path}"
                    )
            if data:
                files[path] = entry.kind, data, commit.mode(path, entry.kind)
    return derive(project.store, commit, files, present.empty_folders)._replace(left_out=left_out)


def _attributes(repository: Git, paths: list[str]) -> dict[str, dict[str, str]]:
    """Give each file's attributes that make a checkout convert its bytes, where it has any."""
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    words = repository.text("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked).split("\0")
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(words[::3], words[1::3], words[2::3], strict=False):
        if value not in ("unspecified", "unset", "lf"):
            found.setdefault(path, {})[name] = value
    return found


def _smudging(repository: Git) -> set[str]:
    """List the filters that change a file on checkout, except LFS, whose content tm finds itself."""
    rows = repository.ask("config", "-z", "--get-regexp", r"^filter\..*\.(smudge|process)$").split("\0")
    settings = (row.partition("\n") for row in rows if row)
    return {key.partition(".")[2].rpartition(".")[0] for key, _, run in settings if run != "cat"} - {"lfs"}
