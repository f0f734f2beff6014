"""JUnit files that `verify.reports` names."""

import pytest

from checking import check, write_files

pytestmark = pytest.mark.usefixtures("sandbox")
REPORT = """<?xml version="1.0" encoding="{encoding}"?>
<testsuites><testsuite name="all"><testsuite name="Cart">
  <testcase name="café" time="1,000.5"/>
  <testcase name="café" time="soon"><error message="no such price"/></testcase>
  <testcase classname="Tax" name="later" file="tax.php"><skipped message="needs a database"/></testcase>
</testsuite></testsuite></testsuites>"""
PASSING = '<testsuite name="Cart"><testcase name="adds"/></testsuite>'
FAILING = '<testsuite name="Old"><testcase name="old"><failure/></testcase></testsuite>'


def test_the_key_is_shown_for_approval_and_its_reports_decide_the_verdict(project):
    project.write("made.txt", REPORT.format(encoding="UTF-8"))
    project.init("cp made.txt junit.xml")
    assert project.json("verify", code=0)["tests"] is None
    project.configure("cp made.txt junit.xml", reports="junit.xml")
    assert "verify.reports" in project.tm("approve", "--yes", code=0).text
    tests = project.json("verify", code=1)["tests"]
    assert (tests["passed"], tests["failed"], tests["skipped"]) == (1, 1, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_reports_of_several_packages_are_kept_apart(project, encoding):
    project.write("made.txt", REPORT.format(encoding=encoding.removesuffix("-sig")).encode(encoding))
    write_files(project, {"api/package.json": "{}", "api/made.txt": PASSING})
    command = "mkdir out api/out; cp made.txt out/1.xml; cp api/made.txt api/out/2.xml; date >out/log"
    run = check(project, command, reports=["out/"])
    assert run.statuses == {
        "Cart.café": "passed",
        "Cart.café (2)": "failed",
        "Tax.later": "skipped",
        "api: Cart.adds": "passed",
    }
    assert run.counts.complete and run.results["Cart.café (2)"].message == "no such price"


def test_only_what_the_command_wrote_counts(project):
    write_files(project, {"saved.xml": FAILING, "again.xml": PASSING, "made.txt": PASSING})
    setup = "cp saved.xml setup.xml; cp saved.xml future.xml; touch -t 209901010000 future.xml"
    command = "chmod 600 saved.xml; mv setup.xml moved.xml; ln -s saved.xml link.xml; cat made.txt >again.xml"
    run = check(project, command, setup=setup, reports=["*.xml"])
    assert (run.verdict, run.statuses) == ("PASS", {"Cart.adds": "passed"})
    assert check(project, "true", reports=["*.xml"]).counts is None


def test_a_report_that_cannot_be_read_leaves_the_exit_code_to_decide(project):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    files = {
        "bad/entities": f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]>{FAILING.replace("old", "&e12;")}',
        "bad/small-entity": f'<!DOCTYPE a [<!ENTITY e "ha">]>{FAILING.replace("old", "&e;")}',
        "bad/deep": "<testsuite>" * 50_000,
        "bad/empty": "",
        "bad/other": "<coverage/>",
        "bad/encoding": f'<?xml version="1.0" encoding="nonsense"?>{FAILING}',
        "cut": PASSING.removesuffix("</testsuite>"),
    }
    write_files(project, files)
    run = check(project, 'for each in bad/*; do cp "$each" "$each.xml"; done', reports=["*.xml"])
    assert (run.verdict, run.counts) == ("PASS", None)
    run = check(project, "cp cut cut.xml", reports=["*.xml"])
    assert (run.statuses, run.counts.complete) == ({"Cart.adds": "passed"}, False)


def test_an_unknown_runner_beside_one_that_finds_no_test_passes_once_its_report_is_named(project):
    project.write("made.txt", PASSING)
    command = "python3 -m unittest; cp made.txt junit.xml"
    assert check(project, command).verdict == "INCOMPLETE"
    assert check(project, command, reports="junit.xml").verdict == "PASS"
