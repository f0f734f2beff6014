"""tm's own cost for one `tm verify` of a 200-file project, on every backend that can run here.

Containers run on a Podman of the benchmark's own, or with BENCH_IMAGE set, that image on your engine.
"""

import os
import shutil
import sys
from pathlib import Path

from bench import Workspace, report, side_by_side
from tm_sandbox import backends

CHECK = "test -f p0/m0/f0.py"


def measure(base):
    native = backends.native()
    if problem := backends.create(native).probe():
        print(f"{native}: not measured. {problem.reason}")
    else:
        _measure(Workspace(base, native), 0.5, sandbox=native)
    _measure(Workspace(base, "host"), None, sandbox="none", network="allow")

    project = Workspace(base, "container")
    if image := os.environ.get("BENCH_IMAGE"):
        _measure(project, 1.5, image=image)
    elif sys.platform == "linux" and all(map(shutil.which, ("podman", "runc", "busybox"))):
        sys.path.append(str(Path(__file__).parents[1] / "tests"))
        from sandbox.podman_service import IMAGE, podman_service

        with podman_service() as podman:
            project.env["DOCKER_HOST"] = podman.address
            _measure(project, 1.5, image=IMAGE)
    else:
        print("container: not measured. Install podman, runc and busybox-static, or set BENCH_IMAGE.")


def _measure(project, limit, **verify):
    project.fill(200).init(command=CHECK, **verify)
    with_tm, bare = side_by_side(
        11, (project.edit, lambda: project.tm("verify")), lambda: project.run("sh", "-c", CHECK)
    )
    report(f"tm verify above the bare check, {project.base.name}", with_tm - bare, "s", at_most=limit)
