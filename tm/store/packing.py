"""Pack the objects that save points need, so that everything else can be deleted."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tm.git import Git, GitError
from tm.model.errors import TmError
from tm.model.save_point import SavePoint
from tm.store.store import Store
from tm.store.writer import install_pack

_LIST = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
_MODEST = ("-c", "pack.threads=1", "-c", "pack.windowMemory=64m", "-c", "pack.writeReverseIndex=false")


def object_files(store: Store) -> dict[Path, int]:
    """Every pack, index and loose object, with its inode."""
    found = {}
    for path in Path(store.git_dir, "objects").glob("*/*"):
        with suppress(FileNotFoundError):
            found[path] = path.stat().st_ino
    return found


def _wanted(points: Iterable[SavePoint], having: Iterable[SavePoint] = ()) -> bytes:
    # The trees are named too, so a save point whose record is damaged keeps its files.
    names = [name for point in points for name in (point.commit, point.tree)]
    return "".join(f"{name}\n" for name in (*names, *(f"^{point.tree}" for point in having))).encode()


def disk_usage(store: Store, points: list[SavePoint]) -> int:
    """As stored now, so an estimate where objects are loose or are deltas against others."""
    return int(Git(store.git_dir).text(*_LIST, "--disk-usage", stdin=_wanted(points)) or 0)


def pack(store: Store, points: list[SavePoint], having: Iterable[SavePoint] = ()) -> list[Path]:
    """Write one pack and check every hash in it. Gives its files."""
    repository, base = Git(store.git_dir), store.temporary()
    try:
        if not (objects := repository.run(*_LIST, stdin=_wanted(points, having))):
            return []
        name = repository.text(*_MODEST, "pack-objects", "-q", "--delta-base-offset", base, stdin=objects)
        Git(os.devnull).run(*_MODEST, "index-pack", "--verify", f"{base}-{name}.pack")
    except GitError as error:
        for partial in Path(store.git_dir, "objects", "pack").glob("tmp_*"):
            partial.unlink()
        raise TmError(
            f"Packing failed, and nothing was deleted. {error.message}", "tm fsck --repair"
        ) from None
    install_pack(store, f"{base}-{name}.pack", f"{base}-{name}.idx", name)
    return [Path(store.git_dir, "objects", "pack", f"pack-{name}.{suffix}") for suffix in ("pack", "idx")]


def delete(files: dict[Path, int]) -> None:
    """A file that has been written anew since it was listed stays."""
    for path in sorted(files, key=lambda path: path.suffix != ".idx"):
        with suppress(FileNotFoundError):
            if path.stat().st_ino == files[path]:
                path.unlink()
    for folder in {path.parent for path in files if path.parent.name != "pack"}:
        with suppress(OSError):
            folder.rmdir()
