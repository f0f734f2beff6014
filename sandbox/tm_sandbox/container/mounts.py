"""What is mounted over the image: the job's folders, its shares, and the host paths it asked for."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tm_sandbox import folders, host_paths, scratch_folder
from tm_sandbox.host_paths import real
from tm_sandbox.protocol import Job, Places

# Not the user's own path: images keep toolchains in /root and /home.
HOME = Path("/run/home")


@dataclass(frozen=True)
class Bind:
    source: Path
    writable: bool = False
    ours: bool = True
    """Whether mount points may be made in it."""


def places(project: Path) -> Places:
    copy = real(project)
    return Places(copy, HOME, Path("/var/tmp" if copy == Path("/tmp") else "/tmp"))


def prepare(job: Job, work: Path) -> dict[Path, Bind]:
    """Make the layers and covers in `work` and the mount points, and say what goes where."""
    place, scratch = places(job.project), real(job.scratch)
    own = {"copy": place.copy, "home": place.home, "tmp": place.tmp}
    binds = {at: Bind((scratch / name).resolve(strict=True), writable=True) for name, at in own.items()}
    for at, bind in _host_paths(job, work):
        if not at.is_relative_to(place.copy):
            binds.setdefault(at, bind)
    shares = [(share, False) for share in job.caches] + [(share, True) for share in job.layers]
    for share, is_layer in sorted(shares, key=lambda pair: pair[0].at, reverse=True):
        name, relative = scratch_folder.locate(share)
        at = own[name] / relative
        # A mount point inside a share could be swapped for a link by another job that has the share.
        if _holder(at, binds) != own[name] or any(other.is_relative_to(at) for other in binds):
            continue
        source = work / f"layer-{len(binds)}" if is_layer else real(share.source)
        if is_layer and share.source.is_dir():
            folders.clone(share.source, source)
        source.mkdir(parents=True, exist_ok=True)
        binds[at] = Bind(source, writable=True)
    for at, bind in sorted(binds.items()):
        # Left to itself, the engine would follow links that setup put here, and make folders as root.
        if (holder := _holder(at, binds)) and binds[holder].ours:
            make = scratch_folder.make_folder if bind.source.is_dir() else scratch_folder.make_file
            make(binds[holder].source, at.relative_to(holder))
    return binds


def _holder(at: Path, binds: dict[Path, Bind]) -> Path | None:
    """The nearest mount point above `at`."""
    return next((above for above in at.parents if above in binds), None)


def _host_paths(job: Job, work: Path) -> Iterator[tuple[Path, Bind]]:
    """Mounts for the job's read paths, at their real and their given names, with hidden parts covered."""
    shown = host_paths.shown(job, job.read_paths)
    if not shown:
        return
    hidden = host_paths.hidden(job) | set(host_paths.bound_sockets())
    replaced = {real(path): real(stand_in) for path, stand_in in job.replaced.items()}
    sources = {source: source for source in shown.values()}
    for name, source in shown.items():
        # Inside another shown folder, the link that gives it this name is there already.
        if shown.keys().isdisjoint(name.parents):
            sources[Path(os.path.abspath(name))] = source
    for number, (at, source) in enumerate(sources.items()):
        inside = [p for p in hidden | replaced.keys() if p.is_relative_to(source) and os.path.exists(p)]
        for index, path in enumerate(inside):
            if hidden.isdisjoint(above for above in path.parents if above.is_relative_to(source)):
                cover = replaced.get(path) or _empty_like(path, work / f"cover-{number}-{index}")
                yield at / path.relative_to(source), Bind(cover)
        yield at, Bind(source, ours=False)


def _empty_like(path: Path, cover: Path) -> Path:
    """Make `cover` an empty folder or an empty file, whichever `path` is."""
    if path.is_dir():
        cover.mkdir()
    else:
        cover.touch()
    return cover
