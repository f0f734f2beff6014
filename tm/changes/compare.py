"""Compare two versions: their files, their dependency files and their config keys."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tm import git
from tm.changes.patches import file_patches
from tm.config.globs import Globs
from tm.model.patch import FilePatch
from tm.model.path_reason import PathReason, reasons
from tm.model.results import IN_JSON_IF_SET, NOT_IN_JSON
from tm.model.save_point import FOLDER, Manifest, parents, within
from tm.project.project import Project
from tm.project.versions import Version
from tm.stacks import profiles
from tm.store.listing import derive, is_saved
from tm.store.reader import Change, Reader
from tm.store.writer import Writer


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str
    added: int | None
    """How many lines were added. None for a binary file."""
    removed: int | None
    former_path: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    """Where it was before, if it was renamed."""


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
    """The paths that could not be compared."""
    patch: str = field(repr=False)
    parts: list[FilePatch] = field(repr=False, metadata=NOT_IN_JSON)
    """The patch, file by file."""


def compare(project: Project, a: Version, b: Version, paths: list[str], *, appliable: bool = False) -> Diff:
    """Compare versions. An `appliable` patch holds binary files, and names paths as the repository does."""
    old, new = a.manifest, b.manifest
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
    if appliable:
        parts = _appliable(project, old.tree, new.tree, paths)
    else:
        parts = file_patches(project.store, old.tree, new.tree, paths=paths)
    counts = {part.path: (None, None) if part.is_binary else (part.added, part.removed) for part in parts}
    files = []
    for file in changed_files(changes, parts):
        added, removed = counts.get(file.path, (0, 0))
        files.append(FileChange(file.path, file.status, added, removed, file.former_path))
    return Diff(
        a.id,
        b.id,
        files,
        dependency_changes(project.root, [change.path for change in changes]),
        [change for change in config_changes(old, new) if is_named(change.file, paths)],
        [gap for gap in reasons(unsaved | old.gaps | new.gaps) if is_named(gap.path, paths)],
        "".join(part.text for part in parts),
        parts,
    )


def _appliable(project: Project, old_tree: str, new_tree: str, paths: list[str]) -> list[FilePatch]:
    """Give patches whose text names paths from the top of the repository, as `git apply` wants them."""
    top = (git.enclosing(project.root) or (project.root,))[0]
    inside = git.prefix(top, project.root)
    # Git's own prefix options leave the lines of a rename as they are, so the trees are moved instead.
    with Writer(project.store) as writer:
        for name in reversed(inside.split("/")[:-1]):
            old_tree, new_tree = (writer.tree({name: (FOLDER, tree)}) for tree in (old_tree, new_tree))
    parts = file_patches(
        project.store, old_tree, new_tree, "--binary", paths=[inside + path for path in paths]
    )
    return [
        part._replace(path=part.path.removeprefix(inside), former_path=part.former_path.removeprefix(inside))
        for part in parts
    ]


def is_named(path: str, paths: list[str]) -> bool:
    """Say whether a path is, holds or lies in one of `paths`. With none, every path is named."""
    return not paths or any(within(path, named) or within(named, path) for named in paths)


def dependency_changes(root: str, changed: list[str]) -> list[DependencyChange]:
    """Pick out the dependency files, each with its install command or that of the nearest lock file."""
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
    """List the config keys that were added, changed or removed."""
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


@dataclass(frozen=True)
class ChangedFile:
    path: str
    status: str
    former_path: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    """Where it was before, if it was renamed."""


def changed_files(changes: Iterable[Change], parts: Iterable[FilePatch]) -> list[ChangedFile]:
    """Say what became of each file. Where `parts` show a rename, its two paths are one entry."""
    renamed = {part.path: part.former_path for part in parts if part.status == "renamed"}
    left = set(renamed.values())
    files = []
    for path, old, new in changes:
        if path in renamed:
            files.append(ChangedFile(path, "renamed", renamed[path]))
        elif path not in left:
            files.append(ChangedFile(path, "added" if not old else "modified" if new else "deleted"))
    return files


def what_became_of(reader: Reader, manifest: Manifest, path: str) -> str:
    """Say in words whether a path is in a version and, if not, why."""
    if is_saved(reader, manifest, path):
        return "saved"
    for holder in (path, *reversed(parents(path))):
        where = "" if holder == path else f" ({holder})"
        if holder in manifest.gaps:
            return f"a gap: {manifest.gaps[holder]}{where}"
        if holder in manifest.left_out:
            return f"left out: {manifest.left_out[holder]}{where}"
    return "never stored: git's own folder" if ".git" in path.split("/") else "not in the folder at the time"
