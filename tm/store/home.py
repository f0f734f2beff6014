"""TM_HOME, and which folder in it belongs to which project."""

import os
import sys
import zlib

from tm.model.errors import UsageError


def real(path: str) -> str:
    """One spelling for each folder, also on macOS, where `~/Shop` and `~/shop` are the same."""
    if sys.platform != "darwin":
        return os.path.realpath(path)
    from pathlib import Path

    from tm_sandbox import host_paths

    return str(host_paths.real(Path(path)))


def tm_home() -> str:
    return real(os.path.expanduser(os.environ.get("TM_HOME") or "~/.timemachine"))


def work_folder() -> str:
    return os.path.join(tm_home(), "work")


def store_folder(root: str) -> str:
    """Where the store of the project at this path is, or would be."""
    path = os.fsencode(root)
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(root))[:32]
    # Two checksums stand in for hashlib, which a hook has no time to load; the owner is checked on opening.
    return os.path.join(tm_home(), "projects", f"{name}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}")


def owner(folder: str) -> str | None:
    """The path of the project that a store belongs to."""
    try:
        with open(os.path.join(folder, "project"), "rb") as file:
            return os.fsdecode(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None


def all_stores() -> dict[str, str]:
    """Project path to store folder."""
    projects = os.path.join(tm_home(), "projects")
    names = sorted(os.listdir(projects)) if os.path.isdir(projects) else []
    folders = (os.path.join(projects, name) for name in names if not name.startswith("."))
    return {root: folder for folder in folders if (root := owner(folder))}


def refuse_unfit(root: str) -> None:
    def holds(outer: str, inner: str) -> bool:
        return os.path.commonpath([outer, inner]) == outer

    if holds(root, real(os.path.expanduser("~"))):
        raise UsageError(f"{root} is or holds your home folder, not a project.", "Run tm in the project.")
    if holds(tm_home(), root):
        raise UsageError(f"{root} is inside tm's own store.", "Run tm in the project.")
    if holds(root, tm_home()):
        raise UsageError(
            f"tm's store ({tm_home()}) would be inside the project and be lost with it.",
            "Set TM_HOME to a folder outside the project.",
        )
