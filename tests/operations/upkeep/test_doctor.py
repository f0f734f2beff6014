import sys

import pytest


def findings(project, **options):
    return {finding["name"]: finding for finding in project.json("doctor", **options)["findings"]}


@pytest.mark.usefixtures("sandbox")
def test_it_starts_the_sandbox_and_tries_each_toolchain_in_it(project):
    (project.home / "hidden").mkdir()
    (project.home / "hidden/version").write_text("9.9")
    (project.base / "bin").mkdir()
    (project.base / "bin/bun").write_text(f"#!/bin/sh\ncat {project.home}/hidden/version\n")
    (project.base / "bin/bun").chmod(0o755)
    project.env["PATH"] = f"{project.base}/bin:{project.env['PATH']}"
    found = findings(project, code=0)
    assert [found[name]["state"] for name in ("git", "TM_HOME", "python3", "bun")] == [
        "ok",
        "ok",
        "ok",
        "note",
    ]
    assert "readPaths" in found["bun"]["fix"]


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is Linux's sandbox")
def test_it_reports_a_sandbox_that_will_not_start_and_a_damaged_store(project):
    project.write("file", "content")
    project.init("true")
    project.object_file("content").unlink()
    (project.base / "bin").mkdir()
    (project.base / "bin/bwrap").symlink_to("/bin/false")
    found = findings(project, env={"PATH": f"{project.base}/bin:{project.env['PATH']}"}, code=4)
    assert (found["bubblewrap"]["state"], found["store"]["fix"]) == ("problem", "tm fsck --repair")
