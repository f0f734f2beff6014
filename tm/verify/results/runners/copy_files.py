"""Look through the copy for a runner's files. The check can change it, so no link is followed."""

import os
import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tm.restore.disk import parent
from tm.verify.results.watching import Watch

_DEEPEST = 40


class CopyFolder(NamedTuple):
    path: str
    """From the project's root, which is the empty string."""
    files: list[str]
    folders: list[str]


def list_folder(watch: Watch, path: str) -> CopyFolder:
    """List the regular files and the folders in one folder of the copy. One that is not there is empty."""
    try:
        with (
            parent(str(watch.scratch), posixpath.join("copy", path, ".")) as (descriptor, _),
            os.scandir(descriptor) as scan,
        ):
            entries = sorted(scan, key=lambda entry: entry.name)
            files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
            return CopyFolder(
                path, files, [each.name for each in entries if each.is_dir(follow_symlinks=False)]
            )
    except OSError:
        return CopyFolder(path, [], [])


def walk(watch: Watch, enter: Callable[[str], bool], top: str = "") -> Iterator[CopyFolder]:
    """Yield a folder of the copy, and those below it whose path `enter` accepts."""
    folder = list_folder(watch, top)
    yield folder
    for name in folder.folders:
        path = posixpath.join(top, name)
        if path.count("/") < _DEEPEST and enter(path):
            yield from walk(watch, enter, path)


def may_hold_builds(path: str) -> bool:
    """Say whether a folder is a likely place for the project's own build files."""
    name = posixpath.basename(path)
    return name[0] != "." and name not in ("node_modules", "venv", "vendor", "target")


def near_the_root(path: str) -> bool:
    """Say whether to look in a folder for the top of a build. Every run pays for that, so it is short."""
    return path.count("/") < 2 and may_hold_builds(path)


def read_text(watch: Watch, path: str) -> str:
    """Give the start of a file, by its path from the scratch folder, or nothing if it cannot be read."""
    try:
        with watch.open(path) as file:
            return file.read(1 << 20).decode(errors="replace")
    except OSError:
        return ""


def from_root(watch: Watch, path_in_job: str) -> str | None:
    """Turn an absolute path as the job saw it into one from the project's root, if it is in the copy."""
    path = posixpath.normpath(path_in_job)
    for root in (str(watch.copy_in_job), os.path.realpath(watch.scratch / "copy")):
        if f"{path}/".startswith(f"{root}/"):
            return path[len(root) + 1 :]
    return None


def with_those_above(folder: str) -> Iterator[str]:
    """Yield a folder of the project, and then each above it up to the root."""
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""
