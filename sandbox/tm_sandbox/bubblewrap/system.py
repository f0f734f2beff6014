"""Which parts of this computer every job sees, and what must be covered up inside them."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ESSENTIAL = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys")))
FOLDERS = (
    *ESSENTIAL,
    *map(Path, ("/opt", "/usr/local", "/var/lib/ca-certificates")),
    *map(Path, ("/nix/store", "/gnu/store", "/run/current-system/sw")),
)
# Often links into /run, which is not shown.
NAME_LOOKUP = (Path("/etc/resolv.conf"), Path("/etc/hosts"))


def root_only_settings() -> Iterator[Path]:
    """The paths in /etc to hide from a job that runs as root.

    Root reads its own files even without capabilities, and /etc/shadow is one of them.
    """
    if os.geteuid() == 0:
        yield from not_world_readable(os.path.realpath("/etc"))


def not_world_readable(folder: str) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_symlink():
                    continue
                needed = stat.S_IROTH | stat.S_IXOTH if entry.is_dir() else stat.S_IROTH
                if entry.stat().st_mode & needed != needed:
                    yield Path(entry.path)
                elif entry.is_dir():
                    yield from not_world_readable(entry.path)
