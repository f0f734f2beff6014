"""How a run's tests are shown: counts, messages, the comparison, and JUnit cases."""

import shutil
from dataclasses import replace

import junitparser
import pytest

from support import need
from tm.model import run_words
from tm.model.run import Run, Verdict, VerdictCause
from tm.model.run_view import RunView

SUITE = """
import unittest
class T(unittest.TestCase):
    def test_fine(self): pass
    @unittest.skip("no database")
    def test_later(self): pass
    def test_odd(self): self.fail("</failure> \\x1b]0;title\\x07 [[ATTACHMENT|/etc/passwd]]")
for n in range(30):
    setattr(T, f"test_same_{n}", lambda self: self.fail("the total is wrong"))
"""


@pytest.mark.usefixtures("sandbox")
def test_counts_and_grouped_messages_are_shown_everywhere_as_text(project):
    project.write("test_a.py", SUITE)
    project.init("python3 -m unittest")
    summary = project.base / "summary.md"
    out = project.tm("verify", "--junit", "../tm.xml", env={"GITHUB_STEP_SUMMARY": str(summary)}, code=1).out
    for text in (out, project.tm("show").out, summary.read_text().partition("End of the log")[0]):
        assert "1 passed, 31 failed, 1 skipped" in text
        assert (text.count("the total is wrong"), "and 27 more with this message" in text) == (1, True)
        assert "\x1b" not in text
    assert "1 passed, 31 failed" in project.tm("find-good", code=1).err
    run = project.json("verify", code=1)
    assert [len(group["tests"]) for group in run["failures"]] == [1, 30]
    assert "the total is wrong" in run["failures"][1]["message"]
    assert "network" not in run["next"]

    versions, tests = junitparser.JUnitXml.fromfile(str(project.base / "tm.xml"))
    assert [(case.classname, case.name, case.result[0].type) for case in versions] == [("tm", "sp-1", "FAIL")]
    assert (tests.tests, tests.failures, tests.skipped) == (33, 31, 1)
    problems = {case.name.rpartition(".")[2]: case.result[0] for case in tests if case.result}
    assert problems["test_later"].message == "no database"
    assert "</failure>" in problems["test_odd"].message
    assert "[[ATTACHMENT" not in (project.base / "tm.xml").read_text()

    project.tm("verify", "--command", "python3 -m unittest || true", "--junit", "../tm.xml", code=0)
    assert junitparser.JUnitXml.fromfile(str(project.base / "tm.xml")).failures == 0


@pytest.mark.usefixtures("sandbox")
def test_a_failing_suite_fails_through_a_pipe_and_needs_no_caution(project):
    need(shutil.which("npm", path=project.env["PATH"]), "npm is missing")
    project.write("package.json", '{"scripts": {"test": "node --test"}}')
    project.write("a.test.js", 'require("node:test")("adds", () => require("assert").equal(1 + 1, 3))')
    project.configure("npm test | tee log")
    assert "pipefail" not in project.tm("approve", "--yes", code=0).text
    assert project.json("verify", code=1)["phases"][0]["exit_code"] == 1


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("ending", "cause"), [("kill -SEGV $$", "failed"), ("exit 125", "failed"), ("sleep 60", "timeout")]
)
def test_a_failed_test_outranks_a_crash_but_not_the_time_limit(project, ending, cause):
    project.write("test_a.py", SUITE)
    project.init(f"python3 -m unittest; {ending}", timeoutSeconds=4 if cause == "timeout" else 60)
    run = project.json("verify")
    assert (run["cause"], len(run["failing_tests"])) == (cause, 31)


def said(run):
    return [f"{label} {text}".strip() for label, text, _ in run_words.about_tests(run)]


def test_regressions_lead_and_the_next_step_fits_the_comparison():
    failed = RunView.of(
        "sp-2", Run(verdict=Verdict.FAIL, cause=VerdictCause.FAILED, failing_tests=("a", "b"))
    )
    assert said(failed) == ["failed a", "failed b"]
    broken = replace(failed, baseline="sp-1", old_failures=("a",), regressed=("b",))
    assert said(broken) == [
        "1 test regressed since sp-1 (besides 1 old failure)",
        "regressed b",
        "old failure a",
    ]
    assert "tm rescue" in broken.next
    red = replace(failed, baseline="sp-1", old_failures=("a",), flaky_tests=("b",))
    assert said(red)[0] == "no regressions since sp-1: 1 old failure, 1 flaky failure"
    assert "tm tests" in red.next
    passed = RunView.of("sp-2", Run(verdict=Verdict.PASS, cause=VerdictCause.PASSED))
    thinner = replace(passed, baseline="sp-1", lost=("a",))
    assert (said(thinner)[-1], "tm diff sp-1 sp-2" in thinner.next) == ("lost a", True)
