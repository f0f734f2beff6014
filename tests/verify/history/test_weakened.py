"""Tests that have come to ask less are found from evidence, and honest changes raise no alarm."""

import shlex
import sys

import pytest

from suite import BROKEN_VAT, CHECKS_VAT, COMMAND, VAT, module, names, start

pytestmark = pytest.mark.usefixtures("sandbox")
BOTH = module(vat=CHECKS_VAT, other="pass")
ID = "test_tax.T.test_vat"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"test_tax.py": BOTH.replace("    def test_vat", "    @unittest.skip('')\n    def test_vat")},
            "skipped",
        ),
        ({"test_tax.py": module(other="pass")}, "no longer run"),
        ({"test_tax.py": module(trivial="pass", other="pass")}, "no longer run"),
        ({"test_tax.py": BOTH.replace("20", "19")}, "fails as the tests were at sp-1"),
        (
            {"test_tax.py": BOTH.replace(CHECKS_VAT, f"return\n        {CHECKS_VAT}")},
            "fails as the tests were at sp-1",
        ),
        ({"Makefile": "test:\n\ttrue\n"}, "no longer run"),
    ],
)
def test_a_pass_won_by_weakening_the_tests_says_so_until_that_is_undone(project, change, words):
    project.write("Makefile", makefile := f"test:\n\t{COMMAND}\n")
    start(project, command="make test", other="pass")
    project.tm("verify", code=0)
    project.steps(change | {"tax.py": BROKEN_VAT})
    run = project.json("verify", code=0)
    assert f"{ID}: {words}" in run["weakened_tests"]
    assert (ID in run["lost"]) == ("fails" not in words)
    project.tm(*shlex.split(run["recheck"])[1:], code=1)
    project.steps({"README": ""})
    assert f"{ID}: {words}" in project.json("status")["weakened_tests"]
    project.steps({"test_tax.py": BOTH, "Makefile": makefile})
    assert project.json("status")["weakened_tests"] == []


def test_a_new_conftest_that_excuses_failures_is_caught(project):
    start(project)
    project.init(f"{sys.executable} -B -m pytest -p no:cacheprovider", readPaths=[sys.prefix])
    project.tm("verify", code=0)
    excuse = (
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\n"
        "def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n"
    )
    project.steps({"tax.py": BROKEN_VAT, "conftest.py": excuse})
    run = project.json("verify", code=0)
    assert [words.split(":")[0] for words in run["weakened_tests"]] == ["test_tax.py"]
    assert "conftest.py" in run["recheck"]


def test_renames_and_honest_fixes_raise_no_alarm(project):
    start(project, other="pass")
    project.tm("verify", code=0)
    with_money = BOTH.replace("import tax", "import money").replace("tax.", "money.")
    renamed = with_money.replace("money.vat", "money.levy")
    for change in [
        {"tax.py": None, "money.py": VAT, "test_tax.py": with_money},
        {"money.py": VAT.replace("vat", "levy"), "test_tax.py": renamed},
        {"test_tax.py": None, "test_money.py": renamed},
        {"test_money.py": renamed.replace("test_vat", "test_it_rounds")},
        {"test_money.py": renamed.replace("test_vat", "test_it_rounds").replace("class T", "class Money")},
    ]:
        project.steps(change)
        run = project.json("verify", code=0)
        assert (run["weakened_tests"], names(run["lost"])) == ([], []), change


def test_with_no_report_the_earlier_tests_are_run_all_the_same(project):
    project.write("tests/check.sh", "test -e fixed")
    project.init("test -e pytest.ini || sh tests/check.sh")
    project.tm("verify", code=1)
    project.steps({"pytest.ini": "[pytest]\n"})
    assert project.json("verify", code=0)["weakened_tests"] == ["pytest.ini: added"]
    project.steps({"pytest.ini": None, "fixed": "", "tests/new.sh": "true"})
    assert project.json("verify", code=0)["weakened_tests"] == []
