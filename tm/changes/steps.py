"""What changed from one save point to another, cheaply enough to ask of thousands of steps."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from tm.capture.version_control import may_be_in_version_control
from tm.changes.compare import ChangedFile, changed_files
from tm.changes.patches import file_patches, many_file_patches
from tm.git import GitError
from tm.model.patch import FilePatch
from tm.model.save_point import SavePoint
from tm.project.versions import Version
from tm.store.reader import Change, Reader
from tm.store.store import Store


def step_changes(reader: Reader, before: SavePoint, after: SavePoint) -> list[Change]:
    changes = list(reader.changes(before.tree, after.tree))
    if any(may_be_in_version_control(change.path) for change in changes):
        return list(reader.changes(*_screened_trees(reader.store, before, after)))
    return changes


def step_patches(store: Store, before: SavePoint, after: SavePoint, *options: str) -> list[FilePatch]:
    patches = file_patches(store, before.tree, after.tree, *options)
    if _may_need_screening(patches):
        return file_patches(store, *_screened_trees(store, before, after), *options)
    return patches


def many_step_patches(
    store: Store, steps: Sequence[tuple[SavePoint, SavePoint]]
) -> Iterator[list[FilePatch]]:
    """Yield what `step_patches` gives for each step, much more quickly."""
    found = many_file_patches(store, [(before.tree, after.tree) for before, after in steps])
    for step, patches in zip(steps, found, strict=True):
        yield step_patches(store, *step) if _may_need_screening(patches) else patches


def _may_need_screening(patches: list[FilePatch]) -> bool:
    return any(may_be_in_version_control(path) for each in patches for path in (each.path, each.former_path))


def step_files(reader: Reader, before: SavePoint, after: SavePoint) -> list[ChangedFile]:
    """Say what became of each file. Git is asked for renames only if a file came and another went."""
    changes = step_changes(reader, before, after)
    renames = []
    if any(not change.old for change in changes) and any(not change.new for change in changes):
        with suppress(GitError):  # The names are worth showing even if a file's bytes are lost.
            renames = step_patches(reader.store, before, after, "--diff-filter=R")
    return changed_files(changes, renames)


def _screened_trees(store: Store, before: SavePoint, after: SavePoint) -> tuple[str, str]:
    """Give the trees without the version-control folders that old save points hold. This is slow."""
    return Version.of_point(store, before).manifest.tree, Version.of_point(store, after).manifest.tree
