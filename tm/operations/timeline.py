"""`tm timeline`: the save points with their verdicts."""

from dataclasses import dataclass
from typing import NamedTuple

from tm.model.run import Verdict
from tm.model.save_point import SavePoint
from tm.project.locating import relink_command
from tm.project.project import Project
from tm.sessions.cause import label
from tm.sessions.turns import turns_behind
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
    turn: str | None
    """The prompt for which it was made."""
    session: int | None


class ListedTurn(NamedTuple):
    id: str
    session: int
    prompt: str
    save_points: list[str]
    """Oldest first."""
    ref_arguments: list[str]


@dataclass(frozen=True)
class Timeline:
    save_points: list[Row]
    total: int
    turns: list[ListedTurn]
    relink: str | None = None


def timeline(project: Project, limit: int | None = None) -> Timeline:
    """List the newest `limit` save points, or all of them."""
    verdicts = runs.verdicts(project.store, project.check_key)
    points = save_points.newest_first(project.store, proposed=True)
    makers = events.calls_behind(project.store, points[:limit])
    turns = turns_behind(project, points[:limit])
    rows = []
    for p in points[:limit]:
        verdict, certified, unconfined = verdicts.get(p.content) or (None, False, False)
        turn = turns.get(p.number)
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
                turn.id if turn else None,
                turn.session if turn else None,
            )
        )
    listed = [
        ListedTurn(turn.id, turn.session, turn.prompt, [p.id for p in turn.points], turn.ref_arguments)
        for turn in dict.fromkeys(turns[number] for number in sorted(turns, reverse=True))
    ]
    return Timeline(rows, len(points), listed, None if points else relink_command(project.root, project.home))


def points_by_id(project: Project) -> dict[str, SavePoint]:
    """Map each id to its save point, proposed ones included."""
    return {point.id: point for point in save_points.newest_first(project.store, proposed=True)}
