"""Pack the objects that save points need, so that everything else can be deleted."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tm.git import Git, GitError
from tm.model.errors import DiskFullError, TmError, is_disk_full
from tm.model.save_point import SavePoint
from tm.store import age_layers, trash
from tm.store.store import Store, sync
from tm.store.writer import Writer, install_pack, object_id

_LIST = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
_MODEST = ("-c", "pack.threads=1", "-c", "pack.windowMemory=64m", "-c", "pack.writeReverseIndex=false")


def _wanted(store: Store, points: list[SavePoint], having: Iterable[SavePoint] = ()) -> bytes:
    # The trees are named too, so a save point whose record is damaged keeps its files.
    names = [name for point in points for name in (point.commit, point.tree)]
    names += sorted(age_layers.needed_by(store, points))
    return "".join(f"{name}\n" for name in (*names, *(f"^{point.tree}" for point in having))).encode()


def disk_usage(store: Store, points: list[SavePoint]) -> int:
    """Measure what these save points take. It is an estimate where objects are loose, or are deltas."""
    return int(Git(store.git_dir).text(*_LIST, "--disk-usage", stdin=_wanted(store, points)) or 0)


def pack(
    store: Store, points: list[SavePoint], having: Iterable[SavePoint] = (), into: Store | None = None
) -> list[Path]:
    """Write one pack and check every hash in it. Gives its files."""
    repository, base, into = Git(store.git_dir), store.temporary(), into or store
    try:
        if not (objects := repository.run(*_LIST, stdin=_wanted(store, points, having))):
            return []
        name = repository.text(*_MODEST, "pack-objects", "-q", "--delta-base-offset", base, stdin=objects)
        Git(os.devnull).run(*_MODEST, "index-pack", "--verify", f"{base}-{name}.pack")
    except GitError as error:
        for partial in Path(store.git_dir, "objects", "pack").glob("tmp_*"):
            partial.unlink()
        if is_disk_full(error):
            raise DiskFullError from None
        raise TmError(
            f"Packing failed, and nothing was deleted. {error.message}", "tm fsck --repair"
        ) from None
    install_pack(into, f"{base}-{name}.pack", f"{base}-{name}.idx", name)
    return [Path(into.git_dir, "objects", "pack", f"pack-{name}.{suffix}") for suffix in ("pack", "idx")]


def mend_indexes(store: Store) -> list[Path]:
    """Rebuild lost pack indexes, without which git cannot read a pack. Gives the packs that are damaged."""
    outside, damaged = Git(os.devnull), []
    for path in Path(store.git_dir, "objects", "pack").glob("pack-*.pack"):
        if outside.ask(*_MODEST, "index-pack", "--verify-stat-only", str(path)):
            continue
        if outside.ask(*_MODEST, "index-pack", "-o", index := f"{store.temporary()}.idx", str(path)):
            sync(index)
            os.rename(index, path.with_suffix(".idx"))
        else:
            damaged.append(path)
    return damaged


def salvage(store: Store, damaged: Path) -> None:
    """Store again what can still be read of a damaged pack, and set it aside."""
    index = damaged.with_suffix(".idx")
    with (
        Writer(store) as writer,
        Git(store.git_dir).objects() as batch,
        suppress(FileNotFoundError, GitError),
    ):
        for row in Git(store.git_dir).text("show-index", stdin=index.read_bytes()).splitlines():
            with suppress(GitError):
                if (found := batch.read(oid := row.split()[1])) and object_id(*found) == oid:
                    writer.add(*found)
    for path in (index, damaged):
        with suppress(FileNotFoundError):
            path.rename(store.path(f"damaged-{path.name}"))


def retire_all_but(store: Store, kept: list[Path]) -> None:
    """Move every loose object, and every pack file but these, to the trash.

    The caller holds the save lock, and has packed all that is needed. Unlinking thousands of files takes
    seconds, and moving their 256 folders does not.
    """
    objects = Path(store.git_dir, "objects")
    # Git sees a pack while its index is there, so the indexes go first.
    packs = sorted(set((objects / "pack").iterdir()) - set(kept), key=lambda path: path.suffix != ".idx")
    trash.move_in(store, *packs, *objects.glob("[0-9a-f][0-9a-f]"))


def delete_unneeded(store: Store, points: list[SavePoint]) -> None:
    """Delete the loose objects and whole packs that no save point needs. That takes no free space."""
    repository, objects = Git(store.git_dir), Path(store.git_dir, "objects")
    needed = {line[:40] for line in repository.text(*_LIST, stdin=_wanted(store, points)).split("\n")}
    for path in objects.glob("[0-9a-f][0-9a-f]/*"):
        if path.parent.name + path.name not in needed:
            path.unlink()
    for index in objects.glob("pack/*.idx"):
        rows = repository.text("show-index", stdin=index.read_bytes()).splitlines()
        if needed.isdisjoint(row.split()[1] for row in rows):
            index.unlink()
            index.with_suffix(".pack").unlink()


def pack_files(store: Store) -> set[Path]:
    return set(Path(store.git_dir, "objects", "pack").iterdir())
