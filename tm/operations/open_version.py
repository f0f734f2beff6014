"""`tm open`: write a version to another folder. The project stays as it is."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tm.model.errors import UsageError
from tm.model.path_reason import PathReason, reasons
from tm.project.project import Project
from tm.project.refs import Refs
from tm.restore.copy import copy_out
from tm.store.reader import Reader


@dataclass(frozen=True)
class Opened:
    id: str
    path: str
    gaps: list[PathReason]
    left_out: list[PathReason]
    damaged: list[PathReason]
    """Saved, but no longer to be had from the store."""


def open_version(project: Project, ref: str, directory: str | None) -> Opened:
    version = Refs(project, "open").resolve(ref)
    manifest = version.manifest
    if directory:
        target = Path(os.path.realpath(directory))
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise UsageError(f"{directory} is not empty.", "Name a new folder.")
        inside = target.is_relative_to(project.root) and target != Path(project.root)
        if inside or target.is_relative_to(project.home.path):
            raise UsageError(f"{directory} is inside the project or its store.", "Name a folder outside.")
        target.mkdir(parents=True, exist_ok=True)
    else:
        target = Path(tempfile.mkdtemp(prefix=f"{Path(project.root).name}-{version.id.replace(':', '-')}-"))
    with Reader(project.store) as reader:
        damaged = copy_out(reader, manifest, str(target)).gaps
    return Opened(
        version.id, str(target), reasons(manifest.gaps), reasons(manifest.left_out), reasons(damaged)
    )
