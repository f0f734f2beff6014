"""Remove and copy whole trees that a job may have written. Failures are `OSError`."""

import errno
import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path


def remove(path: Path) -> None:
    """Remove whatever is at `path`, if anything. Links are removed, never followed."""
    if path.is_symlink() or not path.is_dir():
        if os.path.lexists(path):
            path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # Unlike rmtree, these two cope with locked folders and with any depth.
        _run("chmod", "-R", "u+rwX", path.absolute())
        if complaint := _run("rm", "-rf", path.absolute()):
            raise OSError(f"Could not remove {path}: {complaint}") from None


def holds_more_than(path: Path, most: int) -> bool:
    """Say whether a path is a folder with more entries than this, at any depth."""
    if path.is_symlink() or not path.is_dir():
        return False
    names = (name for _, inner, files in os.walk(path) for name in inner + files)
    return any(True for _ in islice(names, most, None))


def clone(source: Path, target: Path) -> None:
    """Copy a tree with its times, modes and links, sharing blocks where the file system can."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    paths = source.resolve(strict=True), target.absolute()
    target.parent.mkdir(parents=True, exist_ok=True)
    share_blocks = "-c" if sys.platform == "darwin" else "--reflink=auto"
    # Not every cp knows the option, and older ones on macOS fail where they cannot share.
    for options in ([share_blocks], []):
        complaint = _run("cp", *options, "-RPp", *paths)
        if not complaint:
            return
        remove(target)
    raise OSError(f"Could not copy {source}: {complaint}")


def _run(program: str, *arguments: str | Path) -> str:
    """Run a system program, and return its complaint, or nothing if it succeeded."""
    # The system's own comes first: PATH may lead into the project, or to GNU tools on macOS.
    found = shutil.which(program, path=os.defpath) or program
    done = subprocess.run([found, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode == 0:
        return ""
    return done.stderr.decode(errors="replace").partition("\n")[0] or f"{program} exited {done.returncode}"
