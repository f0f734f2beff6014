import os
import subprocess
import sys

import pytest

from support import COVERAGE_VARIABLE
from tm_sandbox import backends


def test_each_name_makes_its_backend():
    assert tuple(backends.create(name).name for name in backends.NAMES) == backends.NAMES


def test_the_native_backend_confines():
    assert backends.create(backends.native()).promises.hides_files


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="bubblewrap"):
        backends.create("chroot")


def test_clean_up_with_nothing_to_do_loads_no_backend(tmp_path):
    code = """
import pathlib, sys
from tm_sandbox import backends
backends.clean_up(pathlib.Path("."))
backends.clean_up(pathlib.Path("absent"))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert {"psutil", "tm_sandbox.host", "tm_sandbox.bubblewrap"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", ["auto", "none"])
def test_measuring_coverage_does_not_reach_a_check(project, sandbox, name):
    project.env[COVERAGE_VARIABLE] = os.environ.get(COVERAGE_VARIABLE, "")
    project.init(f"! env | grep {COVERAGE_VARIABLE}", sandbox=name, network="allow")
    assert project.json("verify", code=0)["verdict"] == "PASS"
