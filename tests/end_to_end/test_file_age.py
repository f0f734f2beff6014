"""Real build tools decide in a copy what they would decide in the folder."""

import os
import shutil
import subprocess

import pytest

from support import need
from tm.model.run import Effort
from tm.project.refs import Refs
from tm.verify.checks import Checks
from tm.verify.gate import gate
from tm.verify.options import CheckOptions

pytestmark = pytest.mark.usefixtures("sandbox")
IS_RED = "grep -q red made.txt"
MAKEFILE = "made.txt: colour.txt\n\tcp $< $@\n"
CMAKE = """cmake_minimum_required(VERSION 3.10)
project(paint NONE)
add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/made.txt DEPENDS colour.txt
  COMMAND cp colour.txt made.txt WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_custom_target(paint ALL DEPENDS ${CMAKE_SOURCE_DIR}/made.txt)
"""
BUILDS = {
    "make": ({"Makefile": "include paint.mk\n", "paint.mk": MAKEFILE}, "make"),
    "cmake": ({"CMakeLists.txt": CMAKE, ".gitignore": "build\n"}, "cmake -B build && cmake --build build"),
    "ninja": ({"build.ninja": "rule c\n  command = cp $in $out\nbuild made.txt: c colour.txt\n"}, "ninja"),
    "bash": ({"paint.sh": "[ ! colour.txt -nt made.txt ] || cp colour.txt made.txt\n"}, "bash paint.sh"),
}


def write(project, path, content, minute):
    """Write a file as of a minute of some day in the past, so that no test rests on the clock's tick."""
    os.utime(project.write(path, content), (1_700_000_000 + 60 * minute,) * 2)


def painted(project, build="make"):
    """Make a project whose generated file is up to date, and give the command that builds it."""
    need(shutil.which(build), f"{build} is missing")
    files, command = BUILDS[build]
    for path, content in files.items():
        write(project, path, content, 0)
    write(project, "colour.txt", "red", 1)
    write(project, "made.txt", "red", 2)
    return command


def verdicts(project, *args):
    answer = project.json("verify", *args)
    return [run["verdict"] for run in answer.get("runs", [answer])]


@pytest.mark.parametrize("build", BUILDS)
def test_a_stale_generated_file_is_made_again(project, build):
    project.init(f"{painted(project, build)} && {IS_RED}")
    write(project, "colour.txt", "blue", 3)
    assert verdicts(project, "1", "now") == ["PASS", "FAIL"]


def test_a_source_in_a_folder_named_build_is_not_taken_for_a_product(project):
    write(project, "made.txt", "red", 0)
    write(project, "src/build/colour.txt", "blue", 1)
    project.write("Makefile", MAKEFILE.replace("colour", "src/build/colour"))
    project.init(f"make && {IS_RED}")
    assert verdicts(project) == ["FAIL"]


@pytest.mark.parametrize("generator", ["not-installed", "test -e .env"])
def test_a_current_generated_file_does_not_need_its_generator(project, generator):
    painted(project)
    write(project, "paint.mk", MAKEFILE.replace("cp $< $@", generator), 0)
    project.write(".env", "HOST=somewhere\n")
    project.commit()
    project.init(f"make && {IS_RED}")
    assert verdicts(project, "--fresh", "now", "git:HEAD") == ["PASS", "PASS"]


def test_a_test_that_output_is_fresh_passes(project):
    write(project, "src/a.js", "a", 0)
    write(project, "dist/a.js", "a", 1)
    project.init('test dist/a.js -nt src/a.js && test -z "$(find src dist -type f -mmin +10)"')
    assert verdicts(project) == ["PASS"]


def test_a_commit_that_changed_only_the_source_is_built_again(project):
    command = painted(project)
    project.commit()
    project.write("colour.txt", "blue")
    project.commit()
    project.init(f"{command} && {IS_RED}")
    assert verdicts(project, "git:HEAD~1", "git:HEAD") == ["PASS", "FAIL"]


def test_a_compiled_file_in_a_commit_is_always_built_again(project):
    project.write("Makefile", MAKEFILE)
    project.write("colour.txt", "blue")
    project.commit()
    project.write("made.txt", "\x7fELF red")
    project.commit()
    project.init(f"make && {IS_RED}")
    assert verdicts(project, "git:HEAD") == ["FAIL"]


def test_an_overlaid_source_is_the_newest(project):
    project.init(f"{painted(project)} && {IS_RED}")
    write(project, "colour.txt", "blue", -5)
    assert verdicts(project, "1", "--overlay", "colour.txt") == ["FAIL"]


def test_a_rescue_reverses_a_source_whose_product_is_newer(project):
    command = painted(project)
    project.write("Makefile", "made.txt: colour.txt\n\tcp $< $@\nall: made.txt\n\tgrep -q red colour.txt\n")
    project.init(f"{command} all && {IS_RED}")
    assert verdicts(project) == ["PASS"]
    write(project, "colour.txt", "blue", 3)
    write(project, "made.txt", "blue", 4)
    rescued = project.json("rescue", "--apply", code=0)
    assert [hunk["path"] for hunk in rescued["reverted"]] == ["colour.txt"]
    subprocess.run(["make", "all"], cwd=project.root, check=True, capture_output=True)
    assert project.read("made.txt") == "red"


@pytest.mark.parametrize(
    ("setup", "command"), [("make", IS_RED), ("cat colour.txt", f"make && {IS_RED}")], ids=["builds", "reads"]
)
def test_a_reused_setup_hides_no_stale_file(project, setup, command):
    painted(project)
    if setup != "make":
        write(project, "colour.txt", "blue", 1)
    project.write("notes", "0")
    project.init(command, setup=setup)
    project.steps({"notes": "1"}, {"notes": "2"})
    if setup == "make":
        write(project, "colour.txt", "blue", 3)
    else:
        write(project, "made.txt", "red, as it was long ago", -1)
    project.save()
    with project.opened() as opened, Checks(opened, gate(opened), CheckOptions(jobs=1)) as check:
        runs = [check(Refs(opened, "verify").resolve(ref), Effort.QUICK) for ref in "134"]
    assert [run.verdict for run in runs] == ["PASS", "PASS", "FAIL"]
    assert [bool(run.setup) for run in runs] == [False, True, setup != "make"]
