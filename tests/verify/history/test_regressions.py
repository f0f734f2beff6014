"""Verdicts and searches on suites that are red, flaky or growing."""

import shlex

import pytest

from suite import BROKEN_VAT, CHECKS_VAT, COMMAND, VAT, module, names, start

pytestmark = pytest.mark.usefixtures("sandbox")


def test_an_old_failure_neither_hides_a_break_nor_is_blamed_for_it(project):
    start(project, red=True)
    project.steps({"a": ""}, {"tax.py": BROKEN_VAT, "feature": ""}, {"b": ""})
    run = project.json("verify", code=1)
    assert (names(run["regressed"]), names(run["old_failures"]), run["baseline"]) == (
        ["vat"],
        ["old"],
        "sp-1",
    )
    assert "1 regression" in project.json("status")["health"]
    rows = {names([row["id"]])[0]: row for row in project.json("tests", code=0)["tests"]}
    assert [(rows[n]["status"], rows[n]["since"]) for n in ("vat", "old")] == [
        ("failed", "sp-4"),
        ("failed", "sp-1"),
    ]
    found = project.json("bisect", code=0)
    assert (found["first_bad"], names(found["tests"])) == ("sp-3", ["vat"])
    nearest = project.json("find-good", code=1)
    assert (nearest["found"], nearest["closest"], names(nearest["tests"])) == (None, "sp-2", ["vat"])
    rescued = project.json("rescue", "--apply", code=0)
    assert (rescued["verdict"], project.read("tax.py"), project.read("feature")) == ("FAIL", VAT, "")
    assert "no regressions" in project.json("status")["health"]
    assert "no regressions" in project.json("bisect", code=1)["reason"]
    assert "No version was found" in project.json("bisect", "--test", "test_old", code=1)["reason"]
    assert "test_vat" in project.tm("bisect", "--test", "test_tax.T.test_vats", code=64).text


def test_installed_after_the_break_it_finds_the_newest_one_among_the_commits(project):
    project.write("tax.py", VAT)
    project.write("flag", "on")
    project.write("test_tax.py", module(vat=CHECKS_VAT, old="self.assertEqual(open('flag').read(), 'on')"))
    project.commit()
    commits = {}
    for path, content in [("flag", "off"), ("a", ""), ("tax.py", BROKEN_VAT), ("b", ""), ("c", "")]:
        project.write(path, content)
        commits[path] = project.commit(path)
    project.init(COMMAND)
    found = project.json("bisect", code=0)
    assert (found["commit"], names(found["tests"])) == (commits["tax.py"], ["vat"])
    assert project.json("bisect", "--test", "test_old", code=0)["commit"] == commits["flag"]
    assert [hunk["path"] for hunk in project.json("rescue", code=0)["reverted"]] == ["tax.py"]


def test_a_break_that_was_not_committed_when_tm_was_installed_is_a_regression(project):
    project.write("tax.py", VAT)
    project.write("test_tax.py", module(vat=CHECKS_VAT, old="self.fail()"))
    project.commit()
    project.write("tax.py", BROKEN_VAT)
    project.init(COMMAND)
    assert names(project.json("verify", code=1)["regressed"]) == ["vat"]


def test_a_new_test_is_not_blamed_unless_it_has_passed_at_some_version_that_nobody_checked(project):
    start(project)
    project.tm("verify", code=0)
    coupon = module(coupon="self.assertEqual(open('coupon').read(), 'yes')")
    project.steps({"bug": ""}, {"test_coupon.py": coupon})
    refused = project.json("bisect", code=1)
    assert (refused["first_bad"], shlex.split(refused["older_bug"])[-1]) == (None, "test_coupon.py")
    assert "--revert-tests" in project.json("rescue", code=1)["next"]
    assert [h["path"] for h in project.json("rescue", "--revert-tests", code=0)["reverted"]] == [
        "test_coupon.py"
    ]
    project.steps({"coupon": "yes"}, {"coupon": "no"}, {"a": ""}, {"b": ""}, {"c": ""})
    broke = project.json("bisect", code=0)
    assert [file["path"] for file in broke["diff"]["files"]] == ["coupon"]
    project.tm("rescue", "--apply", code=0)
    assert project.read("coupon") == "yes"


def test_two_breaks_are_told_apart_and_both_are_mended(project):
    project.write("flag", "on")
    start(project, red=True, flag="self.assertEqual(open('flag').read(), 'on')")
    project.steps({"flag": "off"}, {"a": ""}, {"tax.py": BROKEN_VAT})
    first = project.json("bisect", code=0)
    assert (first["first_bad"], names(first["broken_later"])) == ("sp-2", ["vat"])
    assert project.json("bisect", "--test", "test_vat", code=0)["first_bad"] == "sp-4"
    assert project.json("find-good", "--test", "test_vat", code=1)["closest"] == "sp-3"
    assert [h["path"] for h in project.json("rescue", "--test", "test_vat")["reverted"]] == ["tax.py"]
    assert [h["path"] for h in project.json("rescue")["reverted"]] == ["flag", "tax.py"]


def test_half_a_refactor_is_not_blamed_for_a_later_break(project):
    start(project, red=True)
    project.steps({"a": ""}, {"b": ""}, {"tax.py": "def vat(cents): return half_done\n"})
    project.steps({"tax.py": f"# done\n{VAT}"}, {"tax.py": f"# done\n{BROKEN_VAT}"}, {"c": ""})
    assert project.json("bisect", "--good", "1", code=0)["first_bad"] == "sp-6"


def test_a_file_that_no_longer_loads_and_a_linter_that_stops_the_tests_are_breaks_of_a_red_suite(project):
    start(project, red=True, command=f"test ! -e untidy && {COMMAND}")
    project.steps({"a": ""}, {"tax.py": "def vat(:\n"}, {"b": ""})
    assert project.json("bisect", code=0)["first_bad"] == "sp-3"
    project.tm("rescue", "--apply", code=0)
    project.steps({"untidy": ""}, {"c": ""})
    assert [file["path"] for file in project.json("bisect", code=0)["diff"]["files"]] == ["untidy"]
    assert [h["path"] for h in project.json("rescue", code=0)["reverted"]] == ["untidy"]


def test_a_test_that_was_moved_as_it_broke_is_still_a_regression(project):
    start(project)
    project.tm("verify", code=0)
    project.steps({"test_tax.py": None, "test_money.py": module(vat=CHECKS_VAT), "tax.py": BROKEN_VAT})
    run = project.json("verify", code=1)
    assert (names(run["regressed"]), run["lost"]) == (["vat"], [])


def test_a_rescue_never_mends_one_test_by_breaking_another(project):
    start(project, red=True)
    project.steps({"tax.py": BROKEN_VAT, "test_floor.py": module(floor="self.assertEqual(tax.vat(105), 19)")})
    assert project.json("rescue", "--apply", code=1)["id"] is None
    assert project.read("tax.py") == BROKEN_VAT


def test_a_flaky_test_beside_a_break_is_recorded_and_never_blamed(project):
    # Its runs are counted on the download cache, which outlives them: it fails in every other one.
    counter = "cd ~/.npm/_cacache; echo >> runs; cat runs > ~/runs"
    by_turns = "self.assertEqual(len(open(__import__('os').path.expanduser('~/runs')).read()) % 2, 0)"
    project.write("tax.py", VAT)
    project.write("test_tax.py", module(vat=CHECKS_VAT, chance=by_turns))
    project.init(COMMAND, setup=counter)
    project.steps({"a": ""}, {"b": ""}, {"tax.py": BROKEN_VAT}, {"c": ""})
    found = project.json("bisect", "--jobs", "1", "--fresh", code=0)
    assert (found["first_bad"], names(found["tests"])) == ("sp-4", ["vat"])
    assert names(row["id"] for row in project.json("tests")["tests"] if row["flaky"]) == ["chance"]


def test_against_a_red_baseline_only_a_regression_or_a_lost_test_fails_the_build(project):
    start(project, red=True, other="pass")
    base = f"git:{project.commit()}"
    changes = [
        ({"test_new.py": module(wish="self.fail()")}, 0, [], []),
        ({"tax.py": BROKEN_VAT}, 1, ["vat"], []),
        (
            {"tax.py": VAT, "test_new.py": None, "test_tax.py": module(vat=CHECKS_VAT)},
            1,
            [],
            ["old", "other"],
        ),
        ({"tax.py": "def vat(:"}, 1, None, None),
    ]
    for change, code, regressed, lost in changes:
        project.steps(change)
        run = project.json("verify", "--against", base, code=code)
        assert regressed is None or (names(run["regressed"]), names(run["lost"])) == (regressed, lost)
