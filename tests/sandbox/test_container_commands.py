"""tm's commands on a real container."""

import sys

import pytest

from sandbox.podman_service import IMAGE, busybox_files, registry
from support import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Podman")
INSTALL = "mkdir deps && cd deps && seq 150 | xargs touch && cp ../lock version && touch ~/installed"
CHECK = "greet && cmp lock deps/version && rm ~/installed deps/1 && test -O .git && ! grep -r BUG src"


@pytest.fixture
def project(project, podman):
    project.env["DOCKER_HOST"] = podman.address
    return project


def test_the_searches_find_and_undo_a_break_and_reuse_setup(project, podman):
    project.write("lock", "1")
    project.write("src/a", "fine\n")
    project.init(CHECK, setup=INSTALL, sandbox="container", image=IMAGE)
    project.steps({"src/a": "better\n"}, {"src/a": "BUG\n"}, {"src/b": "work\n"})

    found = project.json("find-good", code=0)
    assert found["found"] == "sp-2"
    assert any("setup is reused" in log.read_text() for log in project.store.glob("logs/*"))
    assert {(run["isolation"], run["image"]) for run in found["tried"]} == {
        ("container", podman.api.inspect_image(IMAGE)["Id"])
    }
    assert project.json("bisect", code=0)["first_bad"] == "sp-3"
    assert project.json("rescue", "--apply", code=0)["verdict"] == "PASS"
    assert (project.read("src/a"), project.read("src/b")) == ("better\n", "work\n")
    assert podman.containers() == []


def test_a_result_is_not_reused_once_the_image_has_changed(project, podman):
    name = "localhost/changing"
    first = podman.add_image(name, busybox_files(check="#!/bin/sh\nexit 0"))
    project.init("/image/bin/check", image=name)
    run = project.json("verify", code=0)
    assert (run["verdict"], run["isolation"], run["image"]) == ("PASS", "container", first)
    second = podman.add_image(name, busybox_files(check="#!/bin/sh\nexit 1"))
    (run,) = project.json("find-good", code=1)["tried"]
    assert (run["verdict"], run["reused"], run["image"]) == ("FAIL", False, second)


def test_killing_tm_removes_the_container(project, podman):
    project.init("touch running; sleep 60", image=IMAGE)
    with project.start("verify") as tm:
        wait_for(lambda: list(project.tm_home.glob("work/*/copy/running")))
        tm.kill()
    wait_for(lambda: not podman.containers())


def test_without_the_sdk_or_an_engine_a_check_is_blocked_with_the_fix(project):
    project.init("true", image=IMAGE)
    (project.base / "docker.py").write_text("raise ModuleNotFoundError('docker')")
    run = project.json("verify", code=3, env={"PYTHONPATH": str(project.base)})
    assert (run["verdict"], "timemachine-cli[docker]" in run["next"]) == ("BLOCKED", True)

    address = "unix:///nonexistent/socket"
    run = project.json("verify", code=3, env={"DOCKER_HOST": address})
    assert run["reason"] == f"No container engine answers at {address}: No such file or directory"
    assert "Start Docker" in run["next"]


def test_an_image_that_cannot_be_pulled_is_blocked_with_the_fix(project):
    with registry({}) as (host, _):
        name = f"{host}/absent:1"
        project.init("true", image=name)
        run = project.json("verify", code=3)
    assert (run["verdict"], f"docker pull {name}" in run["next"]) == ("BLOCKED", True)
