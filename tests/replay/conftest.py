import pytest

from agent import settle


@pytest.fixture(autouse=True)
def nothing_left_running(project):
    yield
    settle(project)
