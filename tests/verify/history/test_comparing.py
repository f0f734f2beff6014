"""What real reports say when they are compared. The checks run in this process, which is much quicker."""

import os
import sys
from contextlib import ExitStack

import pytest

from suite import BROKEN_VAT, CHECKS_VAT, COMMAND, VAT, module, names
from tm.model.run import Effort, VerdictCause
from tm.model.run_words import comparison
from tm.operations.status import status
from tm.operations.verify import verify
from tm.project.refs import Refs
from tm.sessions import break_notice
from tm.store import reports
from tm.verify.checks import Checks
from tm.verify.gate import gate
from tm.verify.history.comparing import compare
from tm.verify.history.records import Checked, before_baseline, since_baseline
from tm.verify.history.reruns import BEFORE_SEARCHING, retry_flaky, steady_tests
from tm.verify.history.weakened import look_for_weakening
from tm.verify.options import CheckOptions

pytestmark = pytest.mark.usefixtures("sandbox")
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q -p no:cacheprovider"
START = {"tax.py": VAT, "test_tax.py": module(vat=CHECKS_VAT)}


class History:
    def __init__(self, project, stack):
        self._project, self._stack = project, stack
        self.outside = project.base / "outside"
        self.outside.mkdir()

    def start(self, files, command=COMMAND):
        self.write(files)
        self._project.init(command, readPaths=[sys.prefix, str(self.outside)])
        self.opened = self._stack.enter_context(self._project.opened())
        self.store = self.opened.store
        return self.step({})

    def write(self, files):
        for path, text in files.items():
            self._project.write(path, text)

    def step(self, files):
        """Change some files, and check the result."""
        self.write(files)
        self.checks = self._stack.enter_context(Checks(self.opened, gate(self.opened), CheckOptions(jobs=1)))
        version = Refs(self.opened, "verify").resolve("now")
        return Checked(version, self.checks(version, Effort.RERUN))

    def compare(self, now):
        earlier = since_baseline(self.opened, self.opened.check_key, now.version)
        return compare(self.store, now, earlier, before_baseline(self.opened, self.opened.check_key, earlier))

    def weakened(self, then, now):
        return [each.words for each in look_for_weakening(self.opened, self.checks, then, now)]


@pytest.fixture
def history(project):
    with ExitStack() as stack:
        yield History(project, stack)


def test_a_failure_of_shared_set_up_is_a_break_and_no_new_test(history):
    history.start(START | {"conftest.py": "import tax\n"}, PYTEST)
    found = history.compare(history.step({"tax.py": "import absent\n"}))
    assert (found.new, found.worked_at.id, found.unreached) == ([], "sp-1", ["test_tax.py::T::test_vat"])


def test_a_test_file_written_ahead_is_no_break_and_hides_none(history):
    history.start(START, PYTEST)
    now = history.step({"test_a.py": "from tax import levy\ndef test_levy(): assert levy()\n"})
    found = history.compare(now)
    assert (found.new, found.regressed, found.worked_at) == (["test_a.py"], {}, None)
    shown = found.shown_in(now.run)
    assert comparison(shown) == "1 test that had passed did not get to run (besides 1 new failure)"
    assert "did not run 1 other test" in break_notice.of_new_failures(shown, found.new)
    assert list(history.compare(history.step({"tax.py": BROKEN_VAT})).regressed) == [
        "test_tax.py::T::test_vat"
    ]


def test_a_flaky_test_that_always_fails_has_regressed(history):
    down = history.outside / "down"
    down.touch()
    test = f"assert not __import__('os').path.exists('{down}'), 'starting up'; {CHECKS_VAT}"
    history.start({"tax.py": VAT, "test_tax.py": module(vat=test)})
    down.unlink()
    history.step({})
    down.touch()
    by_chance = history.step({"README": ""})
    down.unlink()
    assert retry_flaky(history.store, history.checks, by_chance) == []
    assert names(history.compare(by_chance).flaky) == ["vat"]
    broken = history.step({"tax.py": BROKEN_VAT})
    assert len(retry_flaky(history.store, history.checks, broken)) == 1
    history.checks(Refs(history.opened, "verify").resolve("sp-1"), Effort.RERUN)
    assert names(history.compare(broken).regressed) == ["vat"]


def test_failing_alone_for_want_of_another_test_is_not_failing_steadily(history):
    (chance := history.outside / "chance").touch()
    read = f"assert tax.made; assert not __import__('os').path.exists('{chance}')"
    now = history.start({"tax.py": "", "test_tax.py": module(make="tax.made = True", read=read)})
    chance.unlink()
    failed = [now.run.report.results["test_tax.T.test_read"]]
    assert steady_tests(history.store, history.checks, now, failed, BEFORE_SEARCHING) == []
    assert names(reports.flaky(history.store)) == ["read"]


def test_against_a_baseline_tests_that_were_not_reached_or_are_excused_fail_the_build(history):
    other = module(other="pass")
    history.start(START | {"test_a.py": other}, f"{PYTEST} test_a.py && {PYTEST} test_tax.py")
    history.write({"test_a.py": module(other="pass", wish="self.fail()")})
    result = verify(history.opened, ["now"], CheckOptions(), "sp-1")
    assert (result.exit_code, result.runs[0].lost) == (1, ("test_tax.py::T::test_vat",))
    excuse = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
    history.write({"test_a.py": other, "tax.py": BROKEN_VAT, "conftest.py": excuse})
    result = verify(history.opened, ["now"], CheckOptions(), "sp-1")
    assert (result.verdict, result.exit_code, len(result.runs[0].weakened_tests)) == ("PASS", 1, 1)


def test_a_runner_that_dies_with_exit_code_0_has_not_passed(history):
    history.start({"tax.py": "def main(): pass", "test_tax.py": module(a="pass", b="tax.main()", c="pass")})
    now = history.step({"tax.py": "def main(): __import__('os')._exit(0)"})
    assert (now.run.verdict, now.run.cause) == ("INCOMPLETE", VerdictCause.STOPPED_EARLY)
    assert history.compare(now).worked_at.id == "sp-1"


def test_a_pass_that_skipped_a_test_does_not_hide_its_regression(history):
    both = module(vat=CHECKS_VAT, other="pass")
    history.start({"tax.py": VAT, "test_tax.py": both})
    history.step({"tax.py": BROKEN_VAT, "test_tax.py": module(vat="self.skipTest('')", other="pass")})
    found = history.compare(history.step({"test_tax.py": both}))
    assert ([version.id for version in found.regressed.values()], found.new) == (["sp-1"], [])


def test_a_moved_file_keeps_its_history_where_the_suite_is_named_after_it(history, project):
    text = module(vat=CHECKS_VAT).replace("class T", "class test_tax")
    history.start({"tax.py": VAT, "test_tax.py": text})
    (project.root / "test_tax.py").unlink()
    found = history.compare(history.step({"test_money.py": text, "tax.py": BROKEN_VAT}))
    assert (list(found.regressed), found.lost) == (["test_money.test_tax.test_vat"], [])


def test_a_test_that_is_renamed_with_its_function_keeps_its_history(history):
    history.start(START)
    renamed = {path: text.replace("vat", "levy") for path, text in (START | {"tax.py": BROKEN_VAT}).items()}
    found = history.compare(history.step(renamed))
    assert (names(found.regressed), found.lost) == (["levy"], [])


def test_a_case_with_other_parameters_is_new_and_loses_nothing(history):
    text = "import pytest\n@pytest.mark.parametrize('n', [1, 3])\ndef test_sign(n): assert n > 0\n"
    history.start({"test_sign.py": text}, PYTEST)
    found = history.compare(history.step({"test_sign.py": text.replace("3", "-3")}))
    assert (found.new, found.regressed, found.lost) == (["test_sign.py::test_sign[-3]"], {}, [])


def test_weakening_beside_a_new_feature_or_by_a_second_definition_is_found_but_not_its_undoing(history):
    honest = history.start(START)
    words = ["test_tax.T.test_vat: fails as the tests were at sp-1"]
    dropped = {
        "tax.py": "def ping(): return 1\n",
        "test_tax.py": module(vat="pass", ping="assert tax.ping()"),
    }
    assert history.weakened(honest, history.step(dropped)) == words
    shadow = START["test_tax.py"] + "    def test_vat(self):\n        assert tax.vat(105) == 19\n"
    weak = history.step({"tax.py": BROKEN_VAT, "test_tax.py": shadow})
    assert history.weakened(honest, weak) == words
    assert history.weakened(weak, history.step(START)) == []


def test_a_run_in_another_order_of_age_replaces_the_verdict_and_is_not_flaky(history, project):
    os.utime(project.write("source", ""), (1_700_000_000,) * 2)
    assert history.start({"made": ""}, "test made -nt source").run.verdict == "PASS"
    os.utime(project.root / "made", (1_600_000_000,) * 2)
    now = history.step({})
    assert (now.version.id, now.run.flaky, status(history.opened).verdict) == ("sp-1", False, "FAIL")
    os.utime(project.root / "source", (1_500_000_000,) * 2)
    assert status(history.opened).verdict != "FAIL"
