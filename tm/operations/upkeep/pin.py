"""`tm pin`: keep a save point whatever the disk budget."""

from dataclasses import dataclass

from tm.project.project import Project
from tm.project.refs import Refs
from tm.store import save_points


@dataclass(frozen=True)
class Pinned:
    id: str
    pinned: bool


def pin(project: Project, ref: str, pinned: bool) -> Pinned:
    point = save_points.update(project.store, Refs(project, "pin").point(ref), pinned=pinned)
    return Pinned(point.id, pinned)
