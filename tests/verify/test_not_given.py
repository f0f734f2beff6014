"""A check that lacks an input is INCOMPLETE, and a real break never hides as that."""

import shutil

import pytest

from agent import Claude
from support import need, read_tree

pytestmark = pytest.mark.usefixtures("sandbox")


def blame(project, agent):
    """End the turn, try a rescue, and say whether the agent was blocked and whether files were reverted."""
    blocked = agent.stop().get("decision") == "block"
    before = read_tree(project.root)
    rescued = project.tm("rescue", "--json").json
    return {"blocked": blocked, "reverts": bool(rescued["id"]) or read_tree(project.root) != before}


def test_working_code_that_needs_a_new_key_is_incomplete_until_it_is_given(project):
    project.write(".env", "A=1\n")
    project.write("check.sh", "true")
    project.init()
    project.tm("verify", code=0)
    agent = Claude(project)
    agent.prompt("Make the address a setting")
    agent.shell("echo BASE_URL=http://localhost >> .env; echo ': ${BASE_URL:?}' > check.sh")
    run = project.json("verify", code=2)
    assert (run["cause"], "BASE_URL" in run["reason"]) == ("not_given", True)
    assert "BASE_URL of .env (config.plain)" in run["next"]
    blamed = blame(project, agent)
    project.init(config={"plain": ["BASE_URL"]})
    project.tm("verify", code=0)
    assert blamed == {"blocked": False, "reverts": False}


def test_new_source_in_an_ignored_folder_is_incomplete_until_it_is_included(project):
    project.write(".gitignore", "lib/\n")
    project.write("a.py", "x = 1")
    project.init("python3 -B a.py")
    project.tm("verify", code=0)
    agent = Claude(project)
    agent.prompt("Move it")
    agent.shell("mkdir lib; echo x = 1 > lib/util.py")
    agent.shell("echo from lib.util import x > a.py")
    assert "lib (capture.include)" in project.json("verify", code=2)["next"]
    blamed = blame(project, agent)
    project.init("python3 -B a.py", capture={"include": ["lib/"]})
    project.tm("verify", code=0)
    assert blamed == {"blocked": False, "reverts": False}


def test_a_key_that_the_last_pass_did_without_is_only_a_hint(project):
    project.write(".env", "BASE_URL=x\n")
    project.write("check.sh", "true")
    project.init()
    project.tm("verify", code=0)
    project.write("check.sh", ": ${BASE_URL:?}")
    assert "BASE_URL" in project.json("verify", code=1)["next"]


def test_only_a_path_that_the_folder_has_and_the_failure_misses_counts(project):
    need(shutil.which("node", path=project.env["PATH"]), "node is missing")
    project.write(".gitignore", "lib\nbuild\nout\nlocal.py\n")
    for path in ("src/lib/util.js", "build/a.txt", "out/a.txt", "local.py"):
        project.write(path)
    cases = {
        "cat build/a.txt": "not_given",
        'cat "$PWD/build/a.txt"': "not_given",
        "cd build": "not_given",
        "python3 -c 'import local'": "not_given",
        "cd src; node -e 'require(\"./lib/util\")'": "not_given",
        "cd src; node -e 'require(\"./lib/typo\")'": "failed",
        "node -e 'require(\"lib\")'": "failed",
        "python3 -S -c 'import build'": "failed",
        "cat /usr/lib/util.js": "failed",
        "mkdir out; cat out/a.txt": "failed",
        "echo build failed: lib not found; false": "failed",
        "cat build/a.txt; python3 -c 1/0": "failed",
    }
    project.init()
    project.steps(*({"check.sh": text} for text in cases))
    runs = project.json("verify", "--all")["runs"][1:]
    assert dict(zip(cases, (run["cause"] for run in runs), strict=True)) == cases


SUITE = """
import os, unittest
class T(unittest.TestCase):
    def test_chatty(self): print("PORT is not set")
    def test_port(self): %s
    def test_sum(self): self.assertEqual(1 + 1, 3)
"""


def test_only_a_tests_own_failure_counts_and_the_others_stay_named(project):
    project.write(".env", "PORT=80\n")
    project.write("test_a.py", SUITE % "{}['PORT']")
    project.init("python3 -m unittest")
    project.tm("verify", code=1)
    project.write("test_a.py", SUITE % "os.environ['PORT']")
    run = project.json("verify", code=2)
    assert [test.rpartition(".")[2] for test in run["not_given_tests"]] == ["test_port"]
    assert (len(run["failing_tests"]), run["tests"]["passed"]) == (2, 1)


def test_the_network_is_named_only_when_the_log_shows_the_need(project):
    project.write("check.sh", "echo 1 is not 2; false")
    project.init()
    assert "network" not in project.json("verify", "--junit", "../tm.xml", code=1)["next"]
    assert "network" not in (project.base / "tm.xml").read_text().replace(str(project.base), "")
    assert "network" not in project.json("find-good", code=1)["likely_cause"]
    project.write("check.sh", "echo 'curl: (6) Could not resolve host: example.test'; exit 6")
    assert "verify.network" in project.json("verify", code=1)["next"]
    assert "verify.network" in project.json("find-good", code=1)["likely_cause"]
