"""`tm timeline`: the save points with their verdicts."""

from dataclasses import dataclass
from typing import NamedTuple

from tm.model.run import Verdict
from tm.model.save_point import SavePoint
from tm.project.locating import relink_command
from tm.project.project import Project
from tm.sessions.cause import label
from tm.store import events, runs, save_points


class Row(NamedTuple):
    id: str
    verdict: Verdict | None
    certified: bool
    unconfined: bool
    time: float
    trigger: str
    note: str
    label: str
    gaps: int
    pinned: bool
    flaky: bool
    proposed: bool
    pulled: bool
    identity: str
    """The same on every computer."""


@dataclass(frozen=True)
class Timeline:
    save_points: list[Row]
    total: int
    relink: str | None = None


def timeline(project: Project, limit: int | None = None) -> Timeline:
    """List the newest `limit` save points, or all of them."""
    verdicts = runs.verdicts(project.store, project.check_key)
    points = save_points.newest_first(project.store, proposed=True)
    makers = events.calls_behind(project.store, points[:limit])
    rows = []
    for p in points[:limit]:
        verdict, certified, unconfined = verdicts.get(p.content) or (None, False, False)
        rows.append(
            Row(
                p.id,
                verdict,
                certified,
                unconfined,
                p.time,
                p.trigger,
                p.note,
                label(makers[p.number]) if p.number in makers and p.trigger != "restore" else p.label,
                p.gaps,
                p.pinned,
                p.flaky,
                p.proposed,
                bool(p.pulled),
                p.commit,
            )
        )
    return Timeline(rows, len(points), None if points else relink_command(project.root, project.home))


def points_by_id(project: Project) -> dict[str, SavePoint]:
    """Map each id to its save point, proposed ones included."""
    return {point.id: point for point in save_points.newest_first(project.store, proposed=True)}
