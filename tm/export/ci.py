"""Runs as reports that CI services read: JUnit XML, and a GitHub step summary."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tm.export.markdown_text import block, code
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.model.run_words import about_tests, comparison, counted
from tm.model.save_point import SavePoint
from tm.model.tests import TestResult, TestStatus
from tm.model.text import inert, listed, one_line
from tm.verify.log import last_lines

_NAME = "Time Machine"
_MOST_CASES = 100_000
"""A run whose tests would take the report past this gives only those that failed."""
_SUMMARY_ROWS = 500
_SUMMARY_LOGS = 10


def _xml(text: str) -> str:
    # XML has no way to write the first two; Jenkins and GitLab would publish the file named by the last.
    safe = inert(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
    return safe.replace("[[ATTACHMENT|", "[[ ATTACHMENT|")


def junit(runs: list[RunView], points: Mapping[str, SavePoint]) -> bytes:
    """Write a suite with one case for each run, and then a suite of tests for each run with a report."""
    root = Element("testsuites", name=_NAME)
    versions = SubElement(root, "testsuite", name=_NAME)
    versions.extend(_run_case(run, points.get(run.id)) for run in runs)
    seconds = sum(run.seconds for run in runs)
    _add_totals(versions, seconds)
    room = _MOST_CASES
    for run in runs:
        results = list(run.report.results.values()) if run.report else []
        if len(results) > room:
            results = [result for result in results if result.status == TestStatus.FAILED][:_MOST_CASES]
        room -= len(results)
        if results:
            suite = SubElement(root, "testsuite", name=_xml(f"Tests of {run.id}"))
            # Services take cases of equal class and name for one test, whatever their suite.
            prefix = f"{run.id} " if len(runs) > 1 else ""
            suite.extend(_test_case(run, result, prefix) for result in results)
            _add_totals(suite, run.seconds)
    _add_totals(root, seconds)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _add_totals(parent: Element, seconds: float) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for total, tag in tags.items():
        parent.set(total, str(len(list(parent.iter(tag)))))
    parent.set("time", str(round(seconds, 2)))


def _run_case(run: RunView, point: SavePoint | None) -> Element:
    """Make the case of one run. A version that could not be tested is an error, never a skip."""
    name = f"{run.id}: {one_line(point.note, 200)}" if point and point.note else run.id
    case = Element("testcase", classname="tm", name=_xml(name), time=str(run.seconds))
    properties = SubElement(case, "properties")
    facts = {"verdict": run.verdict, "isolation": run.isolation, "identity": point.commit if point else None}
    for key, value in facts.items():
        SubElement(properties, "property", name=key, value=value or "")
    if run.verdict != Verdict.PASS:
        tag = "failure" if run.verdict == Verdict.FAIL else "error"
        problem = SubElement(case, tag, type=run.verdict, message=_xml(run.reason))
        problem.text = _xml("\n".join([*run.failing_tests, run.next]))
    remarks = [counted(run.tests), comparison(run), *(f"lost {test}" for test in run.lost[:200])]
    SubElement(case, "system-out").text = _xml(
        "\n".join([*filter(None, remarks), *run.weakened_tests, *last_lines(run.log, 200)])
    )
    return case


def _test_case(run: RunView, result: TestResult, prefix: str) -> Element:
    classname = _xml(prefix + (result.file or "tests"))
    case = Element("testcase", classname=classname, name=_xml(result.id), time=f"{result.seconds:.3f}")
    summary = _xml(one_line(result.message, 200))
    if result.status == TestStatus.SKIPPED:
        SubElement(case, "skipped", message=summary)
    elif result.status == TestStatus.FAILED and run.verdict == Verdict.PASS:
        SubElement(case, "skipped", message=f"It failed, and the command ignores that. {summary}".strip())
    elif result.status == TestStatus.FAILED:
        did_not_run = result.is_load_failure or result.id in run.not_given_tests
        problem = SubElement(case, "error" if did_not_run else "failure", message=summary)
        problem.text = _xml("\n".join([result.message, *result.frames]))
    return case


def step_summary(headline: str, runs: list[RunView], points: Mapping[str, SavePoint]) -> str:
    lines = [
        "### Time Machine",
        "",
        headline,
        "",
        "| Version | Identity | Verdict | Note | Detail | Sandbox |",
        "|---|---|---|---|---|---|",
    ]
    for run in runs[:_SUMMARY_ROWS]:
        note = points[run.id].note if run.id in points else ""
        named = listed([*(run.regressed or run.failing_tests), *run.weakened_tests], 3)
        detail = "; ".join(filter(None, (counted(run.tests), comparison(run), named or run.reason)))
        cells = (
            code(run.id),
            points[run.id].commit[:12] if run.id in points else "",
            f"**{run.verdict}**",
            code(one_line(note)),
            code(one_line(detail, 300)),
            run.isolation or "",
        )
        lines.append(f"| {' | '.join(cells)} |")
    for run in [run for run in runs if run.verdict != Verdict.PASS or run.lost][:_SUMMARY_LOGS]:
        if tests := [f"{label} {text}" if label else text for label, text, _ in about_tests(run)]:
            lines += ["", f"Tests of {code(run.id)}:", "", block("\n".join(tests))]
        if run.log and run.verdict != Verdict.PASS:
            lines += ["", f"End of the log of {code(run.id)}:", "", block("\n".join(last_lines(run.log, 30)))]
    return "\n".join(lines) + "\n\n"
