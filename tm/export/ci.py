"""Runs as reports that CI services read: JUnit XML, and a GitHub step summary."""

from collections.abc import Mapping
from xml.etree import ElementTree

from tm.export.markdown_text import block, code
from tm.model.run import Verdict
from tm.model.run_view import RunView
from tm.model.save_point import SavePoint
from tm.model.text import inert, listed, one_line
from tm.verify.log import last_lines

_SUMMARY_ROWS = 500
_SUMMARY_LOGS = 10


def _xml(text: str) -> str:
    # XML has no way to write the first two; Jenkins and GitLab would publish the file named by the last.
    safe = inert(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
    return safe.replace("[[ATTACHMENT|", "[[ ATTACHMENT|")


def junit(runs: list[RunView], points: Mapping[str, SavePoint]) -> bytes:
    """Write one test case for each run. A version that could not be tested is an error, never a skip."""
    failures = sum(run.verdict == Verdict.FAIL for run in runs)
    errors = sum(run.verdict not in (Verdict.PASS, Verdict.FAIL) for run in runs)
    totals = {
        "tests": len(runs),
        "failures": failures,
        "errors": errors,
        "time": round(sum(run.seconds for run in runs), 2),
    }
    attributes = {"name": "Time Machine", **{name: str(value) for name, value in totals.items()}}
    root = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for run in runs:
        point = points.get(run.id)
        name = f"{run.id}: {one_line(point.note, 200)}" if point and point.note else run.id
        case = ElementTree.SubElement(
            suite, "testcase", classname="tm", name=_xml(name), time=str(run.seconds)
        )
        properties = ElementTree.SubElement(case, "properties")
        facts = {
            "verdict": run.verdict,
            "isolation": run.isolation,
            "identity": point.commit if point else None,
        }
        for key, value in facts.items():
            ElementTree.SubElement(properties, "property", name=key, value=value or "")
        if run.verdict != Verdict.PASS:
            tag = "failure" if run.verdict == Verdict.FAIL else "error"
            problem = ElementTree.SubElement(case, tag, type=run.verdict, message=_xml(run.reason))
            problem.text = _xml("\n".join([*run.failing_tests, run.next]))
        ElementTree.SubElement(case, "system-out").text = _xml(
            "\n".join([*run.weakened_tests, *last_lines(run.log, 200)])
        )
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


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
        detail = listed([*run.failing_tests, *run.weakened_tests], 3) or run.reason
        cells = (
            code(run.id),
            points[run.id].commit[:12] if run.id in points else "",
            f"**{run.verdict}**",
            code(one_line(note)),
            code(one_line(detail, 300)),
            run.isolation or "",
        )
        lines.append(f"| {' | '.join(cells)} |")
    for run in [run for run in runs if run.verdict != Verdict.PASS and run.log][:_SUMMARY_LOGS]:
        lines += ["", f"End of the log of {code(run.id)}:", "", block("\n".join(last_lines(run.log, 30)))]
    return "\n".join(lines) + "\n\n"
