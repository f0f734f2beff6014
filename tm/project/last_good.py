"""The one rule for which version last worked."""

from tm.model.save_point import SavePoint
from tm.project.project import Project
from tm.store import runs, save_points


def last_good(
    project: Project, *, before: SavePoint | None = None, check_key: str | None = None, certified: bool = True
) -> SavePoint | None:
    """Give the newest save point whose standing verdict is PASS.

    `before` limits it to that save point's history, and to other content than its own. Only a PASS
    from scratch counts, unless `certified` is False. That is for a search, which runs its good end again.
    """
    verdicts = runs.verdicts(project.store, check_key or project.check_key)
    for point in save_points.history(project.store, before):
        standing = verdicts.get(point.content)
        if not standing or (before and point.content == before.content):
            continue
        if standing.passed and (standing.certified or not certified):
            return point
    return None
