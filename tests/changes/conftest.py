import pytest

from tm.project.versions import Version
from tm.store import save_points


@pytest.fixture
def history(project):
    """Save each change in turn, and give the store and the versions."""
    project.configure()
    with project.opened() as opened:

        def make(*changes):
            project.steps(*changes)
            points = (save_points.get(opened.store, number + 1) for number in range(len(changes)))
            return opened.store, *(Version.of_point(opened.store, point).manifest for point in points)

        yield make
