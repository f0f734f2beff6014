"""`tm save`: make a save point, and say what it left out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from tm.capture.rules import Rules, secret_paths
from tm.model.errors import DamagedError
from tm.model.path_reason import PathReason, reasons
from tm.project import backing_up, saving
from tm.project.project import Project
from tm.project.saving import Saved
from tm.sessions import losses
from tm.store import save_points
from tm.store.reader import Reader
from tm.store.writer import EMPTY_TREE


@dataclass(frozen=True)
class SaveReport:
    id: str
    created: bool
    note: str
    gaps: list[PathReason]
    left_out: list[PathReason]
    secrets_stored: list[PathReason]
    """Files that look secret and that the store holds all the same; said once, when that comes about."""

    @classmethod
    def of(cls, project: Project, saved: Saved) -> Self:
        point, manifest = saved.point, saved.manifest
        stored = reasons(_secrets_stored(project, saved) if saved.created else {})
        return cls(
            point.id, saved.created, point.note, reasons(manifest.gaps), reasons(manifest.left_out), stored
        )


def save(project: Project, trigger: str, note: str = "") -> SaveReport:
    """Save the folder, and make the backups. `trigger` names what asked for it, as the timeline shows."""
    saved = saving.save(project, trigger, note=note)
    losses.begin_turn(project, saved)
    return SaveReport.of(project, saved)


def finish_backups(project: Project) -> None:
    """Make the backups that a hook had no time for."""
    backing_up.finish(project)


def _secrets_stored(project: Project, saved: Saved) -> dict[str, str]:
    """Find the secret-looking files that this save has newly stored, or that earlier ones still hold."""
    previous, picking = save_points.before(project.store, saved.point), Rules(project.settings)
    before, found = previous.tree if previous else EMPTY_TREE, {}
    with suppress(DamagedError), Reader(project.store) as reader:  # The save itself has succeeded.
        for path in secret_paths(saved.manifest):
            if previous and reader.entry(before, path):
                found[path] = f"left out from now on, but {previous.id} and those before it keep it"
        for path, old, new in reader.changes(before, saved.point.tree) if project.settings.include else ():
            if (
                new
                and not old
                and picking.picks(path)
                and picking.classifier.looks_secret(path, reader.blob(new.oid))
            ):
                found[path] = "capture.include names it, so checks see it too"
    return found
