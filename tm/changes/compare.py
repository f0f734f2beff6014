"""`tm diff`, and the comparisons that a restore's report shares with it."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from tm import git
from tm.config.globs import Globs
from tm.git import Git
from tm.model.save_point import Manifest, PathReason, parents, reasons, within
from tm.project.project import Project
from tm.project.versions import Version, manifest_of
from tm.stacks import profiles
from tm.store.listing import derive
from tm.store.reader import Change, Reader


class FileChange(NamedTuple):
    path: str
    status: str
    added: int | None
    """Lines; None for a binary file."""
    removed: int | None


class DependencyChange(NamedTuple):
    path: str
    command: str | None
    """What brings the installed packages in step."""


class ConfigChange(NamedTuple):
    file: str
    key: str
    status: str
    old: str | None = None
    """Values are given for plain keys only."""
    new: str | None = None


@dataclass(frozen=True)
class Diff:
    a: str
    b: str
    files: list[FileChange]
    dependencies: list[DependencyChange]
    config: list[ConfigChange]
    gaps: list[PathReason]
    """Not compared."""
    patch: str = field(repr=False)


def compare(project: Project, a: Version, b: Version, paths: list[str], *, appliable: bool = False) -> Diff:
    """An `appliable` patch holds binary files, and names paths as the project's repository does."""
    old, new = manifest_of(project, a), manifest_of(project, b)
    with Reader(project.store) as reader:
        changes = [c for c in reader.changes(old.tree, new.tree) if is_named(c.path, paths)]
        # What one side did not save has not been added or deleted.
        unsaved = {
            c.path: why
            for c in changes
            if (why := (new if c.old else old).why_unsaved(c.path)) and not (c.old and c.new)
        }
        changes = [change for change in changes if change.path not in unsaved]
        for change in changes:  # Git would show swapped bytes without a word.
            for entry in filter(None, (change.old, change.new)):
                reader.blob(entry.oid)
    if unsaved:
        old, new = (derive(project.store, side, dict.fromkeys(unsaved)) for side in (old, new))
    repository = Git(project.store.git_dir, env={"GIT_LITERAL_PATHSPECS": "1"})
    between = (old.tree, new.tree, "--", *(path or "." for path in paths))
    counts = {}
    for row in repository.text("diff-tree", "-r", "-z", "--numstat", *between).split("\0")[:-1]:
        added, removed, path = row.split("\t", 2)
        counts[path] = (None, None) if added == "-" else (int(added), int(removed))
    options = []
    if appliable:
        top = (git.enclosing(project.root) or (project.root,))[0]
        inside = git.prefix(top, project.root)
        options = ["--binary", f"--src-prefix=a/{inside}", f"--dst-prefix=b/{inside}"]
    return Diff(
        a.id,
        b.id,
        [FileChange(*changed_file(change), *counts.get(change.path, (0, 0))) for change in changes],
        dependency_changes(project.root, [change.path for change in changes]),
        [change for change in config_changes(old, new) if is_named(change.file, paths)],
        [gap for gap in reasons(unsaved | old.gaps | new.gaps) if is_named(gap.path, paths)],
        os.fsdecode(
            repository.run("-c", "core.quotePath=false", "diff-tree", "-r", "-p", *options, *between)
        ),
    )


def is_named(path: str, paths: list[str]) -> bool:
    return not paths or any(within(path, named) or within(named, path) for named in paths)


def dependency_changes(root: str, changed: list[str]) -> list[DependencyChange]:
    """A manifest has no command of its own: that of the nearest lock file serves."""
    anything = Globs(profiles.dependency_files())
    found = []
    for path in filter(anything.match, changed):
        own = [command for glob, command in profiles.dependency_files().items() if Globs([glob]).match(path)]
        nearby = (
            command
            for folder in reversed(["", *parents(path)])
            for name, command in profiles.dependency_files().items()
            if os.path.exists(os.path.join(root, folder, name))
        )
        found.append(DependencyChange(path, next(filter(None, (*own, *nearby)), None)))
    return found


def config_changes(old: Manifest, new: Manifest) -> list[ConfigChange]:
    changes = []
    for file in sorted(old.config.keys() | new.config.keys()):
        before, after = old.config.get(file, {}), new.config.get(file, {})
        for key in sorted({key for key, _ in before.items() ^ after.items()}):
            status = "added" if key not in before else "changed" if key in after else "removed"
            values = (
                side.plain.get(key) if key in keys else None for side, keys in ((old, before), (new, after))
            )
            changes.append(ConfigChange(file, key, status, *values))
    return changes


class ChangedFile(NamedTuple):
    path: str
    status: str


def changed_file(change: Change) -> ChangedFile:
    return ChangedFile(change.path, "added" if not change.old else "modified" if change.new else "deleted")
