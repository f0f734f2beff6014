"""Find what neither git nor a save point can bring back: ignored files, secrets and live databases."""

import os
from collections import deque
from typing import NamedTuple

from tm.capture import databases
from tm.capture.made import is_made_file, is_made_folder
from tm.capture.rules import DEPENDENCY_MARKERS
from tm.capture.version_control import is_version_control
from tm.config.globs import Globs
from tm.model.backup import MAX_FILES
from tm.model.reasons import Why
from tm.model.save_point import Manifest

_UNSAVED = (Why.IGNORED, Why.ONCE_IGNORED, Why.CONFIG_FILE, Why.SECRET)
_MOST_LOOKED_AT = 5 * MAX_FILES


class Irreplaceable(NamedTuple):
    files: list[str]
    """Files and links, without the side files of databases."""
    too_many: list[str]
    """Paths that are past the limit on the count. They are mostly whole folders."""


def find(root: str, manifest: Manifest, saved_databases: list[str], exclude: Globs) -> Irreplaceable:
    """Look into what a save left out. Single files come first, and then the smallest folders."""
    too_large = [path for path, why in manifest.gaps.items() if why.code == Why.TOO_LARGE]
    unsaved = [*saved_databases, *manifest.left_out_for(*_UNSAVED), *too_large]
    folders = {path for path in unsaved if _is_folder(f"{root}/{path}")}
    single = [path for path in unsaved if path not in folders and _is_wanted(root, path, exclude)]
    found = Irreplaceable(single[:MAX_FILES], single[MAX_FILES:])
    contents, looked_at = {}, 0
    for folder in sorted(folders):
        rule = why.detail if (why := manifest.left_out.get(folder)) else ""
        inside = _files_in(root, folder, rule, exclude) if looked_at < _MOST_LOOKED_AT else None
        looked_at += MAX_FILES if inside is None else len(inside)
        if inside is None:
            found.too_many.append(folder)
        else:
            contents[folder] = inside
    for folder, inside in sorted(contents.items(), key=lambda pair: len(pair[1])):
        if len(found.files) + len(inside) > MAX_FILES:
            found.too_many.append(folder)
        else:
            found.files.extend(inside)
    return found


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_wanted(root: str, path: str, exclude: Globs) -> bool:
    if is_made_file(root, path):
        return False
    main = databases.main_file(path)
    is_side_file = main != path and databases.is_main(databases.read_header(f"{root}/{main}"))
    return not is_side_file and not exclude.match(path)


def _files_in(root: str, top: str, rule: str, exclude: Globs) -> list[str] | None:
    """List the files below a folder, or give None as soon as there are too many."""
    files: list[str] = []
    waiting, seen = deque([top]), 0
    while waiting:
        folder = waiting.popleft()
        if is_made_folder(root, folder, rule) or exclude.match(folder, folder=True):
            continue
        entries = _entries(f"{root}/{folder}")
        if _is_not_the_projects(os.path.basename(folder), entries):
            continue
        if (seen := seen + len(entries)) > MAX_FILES:
            return None
        for name, is_folder in entries.items():
            if is_folder:
                waiting.append(f"{folder}/{name}")
            elif _is_wanted(root, f"{folder}/{name}", exclude):
                files.append(f"{folder}/{name}")
    return files


def _entries(folder: str) -> dict[str, bool]:
    """Say of each name in a folder whether it is a folder. Stops once there are too many."""
    found = {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                found[entry.name] = entry.is_dir(follow_symlinks=False)
                if len(found) > MAX_FILES:
                    break
    except OSError:
        return {}
    return found


def _is_not_the_projects(name: str, entries: dict[str, bool]) -> bool:
    """Say whether a folder is an environment, version control's own, a worktree or a server's data."""
    is_worktree = entries.get(".git") is False
    # A database server's files make sense only together, and cannot be copied while it runs.
    markers = (*DEPENDENCY_MARKERS, "PG_VERSION", "ibdata1", "WiredTiger")
    return is_worktree or is_version_control(name, entries) or any(marker in entries for marker in markers)
