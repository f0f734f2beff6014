"""A warm copy is what a new copy would be, apart from build outputs."""

import subprocess
import time
from contextlib import ExitStack

import pytest

from support import read_tree
from tm.project.refs import Refs
from tm.restore.copy import copy_out
from tm.store.reader import Reader
from tm.verify.reuse.workplace import Workplace

FIRST = "mkdir -p a/b empty gone; echo 1 | tee a/b/c kept run gone/f turns; ln -s kept link"
SECOND = (
    "rm -r a/b turns link gone empty; echo 2 > a/b; mkdir -p turns/deep new/empty; echo 3 > turns/deep/f; "
    "chmod 755 run; ln -s a link; chmod 700 a"
)
MESS = [
    "true",
    "echo x > kept; echo x > data.db; mkdir -p more/inner; rm -r a",
    "rm -rf a turns; ln -s ../outside a; ln -s ../outside turns",
    "rm kept; mkdir kept; echo x > kept/f; chmod 600 run",
]


def shell(command, folder):
    subprocess.run(command, shell=True, cwd=folder, check=True)


@pytest.fixture
def versions(project, opened):
    found = []
    for command in (FIRST, SECOND):
        shell(command, project.root)
        found.append(Refs(opened, "verify").resolve("now").manifest)
    return found


def used(reader, manifest, scratch, command):
    for name in ("copy", "tmp", "outside"):
        (scratch / name).mkdir(parents=True)
    copy_out(reader, manifest, str(scratch / "copy"))
    place = Workplace(scratch, ExitStack(), manifest)
    place.note_that_the_command_begins()
    time.sleep(0.02)  # The file system's clock is coarse.
    shell(command, scratch / "copy")
    return place


@pytest.mark.parametrize("mess", MESS)
def test_in_both_directions_whatever_the_command_did(project, opened, versions, mess):
    with Reader(opened.store) as reader:
        for number, (old, new) in enumerate([versions, versions[::-1], versions[:1] * 2]):
            place = used(reader, old, project.base / f"warm{number}", mess)
            place.move_to(reader, new)
            fresh = used(reader, new, project.base / f"fresh{number}", "true")
            assert read_tree(place.scratch) == read_tree(fresh.scratch)


def test_build_outputs_stay_and_a_changed_file_is_newer_than_they_are(project, opened, versions):
    with Reader(opened.store) as reader:
        place = used(reader, versions[0], project.base / "warm", "mkdir target; touch target/x kept.o")
        place.move_to(reader, versions[1])
    shell("test -e kept.o && test ! target/x -nt a/b && test kept -ot target/x", place.scratch / "copy")


def test_a_copy_is_given_up_once_the_command_has_changed_what_setup_made(project, opened, versions):
    with Reader(opened.store) as reader:
        place = used(reader, versions[0], project.base / "warm", "echo row >> seeded.db")
        place.made_by_setup = ["seeded.db"]
        with pytest.raises(OSError, match="setup had made"):
            place.move_to(reader, versions[1])
