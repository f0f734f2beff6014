"""The size of many small save points, and the timeline's speed with many of them."""

import os
import sys

from bench import TM, Workspace, report, side_by_side

# Real saves, but in one process, since starting tm thousands of times would take most of an hour.
MANY_SAVES = """
import os, sys
from tm.operations.opening import open_project
from tm.project.saving import save
with open_project(sys.argv[1], os.environ) as project:
    for number in range(int(sys.argv[2])):
        folder = number % int(sys.argv[3])
        with open(f"p{folder // 30}/m{folder}/f{folder * 100}.py", "a") as file:
            file.write(f"line = {number}\\n")
        save(project, "manual", label=f"step {number}")
"""


def many_saves(base, files, saves):
    project = Workspace(base, f"{files}-{saves}").fill(files).configure()
    project.tm("save")
    (project.base / "tm-home/config.toml").write_text("[gc]\nauto = false\n")
    before = project.tm("gc")["bytes_after"]
    project.run(sys.executable, "-P", "-c", MANY_SAVES, project.root, saves, files // 100)
    return project, before


def measure(base):
    for files in map(int, os.environ.get("FILES", "10000 100000").split()):
        project, before = many_saves(base, files, 1000)
        packed = project.tm("gc")
        assert packed["kept"] == 1001
        added = (packed["bytes_after"] - before) / 2**20
        report(f"1,000 one-line save points of {files:,} files, packed", added, "MB", at_most=10)
    project, _ = many_saves(base, 200, 10_000)
    for options in ([], ["--all"], ["--json"]):
        (took,) = side_by_side(5, lambda options=options: project.run(TM, "timeline", *options))
        report(f"tm timeline {' '.join(options)} with 10,000 save points", took, "s", at_most=0.5)
