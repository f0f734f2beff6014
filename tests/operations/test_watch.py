"""`tm watch`."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")


def test_watch_saves_once_for_a_burst_and_checks_in_the_background(project):
    project.init("test ! -e broken")
    with project.start("watch", "--verify", "--json") as watch:
        try:
            seen = [json.loads(watch.stdout.readline()) for _ in range(2)]
            for name in ("a/b/one", "two", "broken"):
                project.write(name)
            seen += [json.loads(watch.stdout.readline()) for _ in range(2)]
        finally:
            watch.terminate()
    assert [(line["id"], line.get("verdict")) for line in seen] == [
        ("sp-1", None),
        ("sp-1", "PASS"),
        ("sp-2", None),
        ("sp-2", "FAIL"),
    ]
