"""Which save points gc must keep, and in what order it gives the others up."""

from itertools import pairwise

from tm.model.save_point import SavePoint
from tm.project.last_good import last_good
from tm.project.project import Project
from tm.store import journal, save_points


def protected(project: Project) -> set[int]:
    """Give the numbers of the save points that gc never drops."""
    store = project.store
    points = save_points.newest_first(store, proposed=True)
    kept = [
        save_points.latest(store),
        last_good(project),
        *points[:1],
        *save_points.history(store)[:1],
        *(p for p in points if p.pinned or p.note),
    ]
    numbers = {point.number for point in kept if point}
    if last := journal.last(store):
        numbers |= {last.saved_first, *(point.number for point in points if point.id == last.target)}
    return numbers


def spare(project: Project, points: list[SavePoint], oldest: float) -> tuple[list[SavePoint], int]:
    """List the save points that gc may drop, least valuable first, and count those past the age limit.

    `points` are newest first. A save point ages from when the next one was made, so that a month away
    does not cost the state you come back to. Aged ones go first, then all but the last of each hour, so
    history thins before it shortens. Those that hold what a restore overwrote go last.
    """
    aged = {
        point.number
        for newer, point in pairwise(points)
        if max(newer.time, newer.pulled, point.time, point.pulled) < oldest
    }
    overwritten = journal.starting_points(project.store)
    last_of_hour = {point.time // 3600: point.number for point in reversed(points)}
    recent, kept = {point.number for point in points[:10]}, protected(project)

    def value(point: SavePoint) -> tuple[bool, bool, bool, bool, int]:
        n = point.number
        return n not in aged, n in overwritten, n in recent, last_of_hour[point.time // 3600] == n, n

    return sorted((point for point in points if point.number not in kept), key=value), len(aged - kept)
