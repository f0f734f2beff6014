"""`tm recover`: put a save point on a git branch. The folder stays as it is."""

import os
from dataclasses import dataclass
from pathlib import Path

from tm import git
from tm.capture import databases
from tm.git import Git
from tm.model.errors import DamagedError, TmError
from tm.model.path_reason import PathReason, reasons
from tm.model.reasons import Reason
from tm.model.save_point import Manifest
from tm.model.text import listed
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.copy import copy_out
from tm.store import audit, sqlite_files
from tm.store.reader import Reader
from tm.verify.scratch import scratch_folder
from tm_sandbox import folders

_WHOLE_INDEX = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c", "core.splitIndex=false")


@dataclass(frozen=True)
class Recovered:
    id: str
    branch: str
    commit: str
    created: bool
    not_included: list[PathReason]
    """These stay as they were in the commit that the branch starts from."""


def recover(project: Project, ref: str) -> Recovered:
    point = Refs(project, "recover").point(ref)
    manifest = Version.of_point(project.store, point).manifest
    top, git_dir = git.enclosing(project.root) or ("", "")
    if not git_dir:
        raise TmError("The project is in no git repository.", f"tm open {point.id} writes it to a folder.")
    own, head = Git(git_dir, top, as_user=project.environ), manifest.git.head
    if head and own.ask("cat-file", "-t", head) != "commit":
        raise TmError(
            f"The repository no longer has commit {head[:12]}.", f"git fetch, or tm open {point.id}"
        )
    tree, kept = _tree_as_git_adds_it(project, manifest, git_dir, top)
    branch, attempt = f"tm/recover/{point.id}", 1
    while existing := own.ask("rev-parse", "--verify", "-q", f"refs/heads/{branch}"):
        if own.text("rev-parse", f"{existing}^{{tree}}", f"{existing}^@").split() == [
            tree,
            *filter(None, [head]),
        ]:
            return Recovered(point.id, branch, existing, False, kept)
        attempt += 1  # The user has worked on that branch since.
        branch = f"tm/recover/{point.id}-{attempt}"
    identity = (
        ()
        if own.ask("var", "GIT_COMMITTER_IDENT")
        else ("-c", "user.name=Time Machine", "-c", "user.email=tm@localhost")
    )
    message = f"Recover {point.id}\n\n{point.note}".strip() + "\n"
    commit = own.text(*identity, "commit-tree", tree, *(("-p", head) if head else ()), stdin=message.encode())
    own.run(*identity, "update-ref", f"refs/heads/{branch}", commit, "")
    audit.record(project.store, "recover", f"{point.id} as branch {branch}")
    return Recovered(point.id, branch, commit, True, kept)


def _tree_as_git_adds_it(
    project: Project, manifest: Manifest, git_dir: str, top: str
) -> tuple[str, list[PathReason]]:
    """Run the user's own `git add`, with its filters and ignore rules, on a copy and a private index."""
    prefix = git.prefix(top, project.root)
    own_index = Git(git_dir, top, as_user=project.environ).ask("ls-files", "-z", "-t").split("\0")
    not_checked_out = {row[2:] for row in own_index if row.startswith("S ")}
    with scratch_folder(project.home) as scratch:
        copy = scratch / "copy" / prefix
        copy.mkdir(parents=True, exist_ok=True)
        with Reader(project.store) as reader:
            files, damaged = copy_out(reader, manifest, str(copy))
            if damaged:
                raise DamagedError(f"The store has lost {listed(list(damaged))}.")
        _fold_side_files(project, copy, files)
        staging = Git(
            git_dir,
            str(scratch / "copy"),
            as_user=project.environ,
            env={"GIT_INDEX_FILE": str(scratch / "index")},
        )
        staging.run(*_WHOLE_INDEX, "read-tree", manifest.git.head or "--empty")
        frozen = []
        kept: dict[str, Reason | str] = dict(manifest.gaps)
        for row in staging.text(*_WHOLE_INDEX, "ls-files", "-z", "--stage").split("\0")[:-1]:
            name = row.partition("\t")[2]
            path = name.removeprefix(prefix)
            if not name.startswith(prefix) or manifest.why_unsaved(path):
                frozen.append(name)
            elif (
                row.startswith("160000") and (copy / path).is_dir() and (copy / path).resolve() == copy / path
            ):
                folders.remove(copy / path)
                frozen.append(name)
                kept[path] = "a submodule"
            elif name in not_checked_out and not os.path.lexists(copy / path):
                frozen.append(name)
        names = os.fsencode("".join(f"{name}\0" for name in frozen))
        staging.run(*_WHOLE_INDEX, "update-index", "--skip-worktree", "-z", "--stdin", stdin=names)
        staging.run(*_WHOLE_INDEX, "add", "--all")
        ignored = staging.text(*_WHOLE_INDEX, "ls-files", "-z", "--others").split("\0")[:-1]
        tracked = {row[2:] for row in own_index}
        forced = os.fsencode("".join(f"{name}\0" for name in ignored if name in tracked))
        staging.run(*_WHOLE_INDEX, "update-index", "--add", "-z", "--stdin", stdin=forced)
        kept |= {name.removeprefix(prefix): "ignored by git" for name in ignored if name not in tracked}
        return staging.text(*_WHOLE_INDEX, "write-tree"), reasons(kept)


def _fold_side_files(project: Project, copy: Path, files: list[str]) -> None:
    """Put each database's committed rows into its main file, since git mostly ignores the -wal."""
    for main in {databases.main_file(path) for path in files if path.endswith(databases.SIDE_ENDINGS)}:
        full = str(copy / main)
        if databases.is_main(databases.read_header(full)):
            sqlite_files.copy(full, whole := project.store.temporary(), project.store.temporary())
            for side in databases.parts(full)[1:]:
                Path(side).unlink(missing_ok=True)
            Path(full).write_bytes(Path(whole).read_bytes())
            os.unlink(whole)
