"""`tm fsck`: check the store, and mend what can be mended."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

from tm.model.path_reason import PathReason, reasons
from tm.model.text import listed
from tm.project.project import Project
from tm.project.saving import save
from tm.store import backups, packing, save_points
from tm.store.integrity import Inspector, rebuild_database
from tm.store.reader import Reader
from tm.store.writer import loose_path


@dataclass(frozen=True)
class Damage:
    id: str
    paths: list[PathReason]


@dataclass(frozen=True)
class Inspection:
    ok: bool
    save_points: int
    objects: int
    damaged: list[Damage]
    database: str | None
    """What is wrong with the database, if anything."""
    repaired: list[str]
    damaged_backups: list[str] = field(default_factory=list)


def fsck(project: Project, *, repair: bool = False) -> Inspection:
    store, repaired = project.store, []
    if repair:
        with store.lock("gc"):
            for pack in packing.mend_indexes(store):
                packing.salvage(store, pack)
                repaired.append("Salvaged what could be read of a damaged pack.")
    if problem := store.db.problem():
        if not repair:
            return Inspection(False, 0, 0, [], problem, [])
        with store.lock("save"):
            found = rebuild_database(store)
        repaired.append(
            f"Rebuilt the database with {found} save points, numbered anew and all pinned. "
            "Notes, verdicts and approval are lost."
        )
    checker, damaged, total = _check(project)
    if damaged and repair:
        # Git cannot pack around a corrupt object, but it can around an absent one.
        for oid in checker.corrupt:
            with suppress(FileNotFoundError):
                os.rename(loose_path(store, oid), store.path(f"damaged-{oid}"))
        if os.path.isdir(project.root):
            save(project, "fsck")
        before = {damage.id for damage in damaged}
        checker, damaged, total = _check(project)
        if healed := sorted(before - {damage.id for damage in damaged}):
            repaired.append(f"Healed from the folder's files: {', '.join(healed)}.")
    with store.lock("backups"):
        lost = backups.find_damage(store, forget=repair)
    if lost and repair:
        repaired.append(f"Dropped the damaged backups of {listed(lost)}. The next turn makes new ones.")
        lost = []
    return Inspection(not damaged and not lost, total, checker.objects, damaged, None, repaired, lost)


def _check(project: Project) -> tuple[Inspector, list[Damage], int]:
    points = save_points.newest_first(project.store, proposed=True)
    with Reader(project.store) as reader:
        checker = Inspector(project.store, reader)
        found = [(point, checker.problems(point)) for point in points]
    return checker, [Damage(point.id, reasons(paths)) for point, paths in found if paths], len(points)
