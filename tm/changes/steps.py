"""What changed from one save point to another, cheaply enough to ask of thousands of steps."""

from tm.capture.version_control import may_be_in_version_control
from tm.changes.patches import file_patches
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


def step_patches(store: Store, before: SavePoint, after: SavePoint) -> list[FilePatch]:
    patches = file_patches(store, before.tree, after.tree)
    if any(may_be_in_version_control(patch.path) for patch in patches):
        return file_patches(store, *_screened_trees(store, before, after))
    return patches


def _screened_trees(store: Store, before: SavePoint, after: SavePoint) -> tuple[str, str]:
    """Give the trees without the version-control folders that old save points hold. This is slow."""
    return Version.of_point(store, before).manifest.tree, Version.of_point(store, after).manifest.tree
