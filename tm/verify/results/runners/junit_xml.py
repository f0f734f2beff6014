"""Read the test cases of a JUnit XML file that untrusted code wrote."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from junitparser import Skipped, TestCase

from tm.model.tests import TestStatus

_DEEPEST = 100
_MOST_IN_A_CASE = 100_000
_MAX_TEXT = 20_000


class UnreadableReportError(Exception):
    pass


class JunitCase(NamedTuple):
    suite: str
    classname: str
    name: str
    file: str
    status: TestStatus
    seconds: float
    message: str
    details: str
    """The text of a failure, which is usually a stack trace."""


class _CaseCollector:
    """Takes the parser's events and builds one test case at a time, so that little is held."""

    def __init__(self) -> None:
        self.cases: list[JunitCase] = []
        self._names: list[str] = []
        """The name of each open element."""
        self._builder: TreeBuilder | None = None
        self._case_depth = 0
        self._elements = 0
        self._room = 0
        """How much more text the open element may hold."""

    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        """Refuse a document type, the only place where an entity can be declared."""
        raise UnreadableReportError("it declares a document type")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._names and tag not in ("testsuites", "testsuite"):
            raise UnreadableReportError("it is not a JUnit report")
        if len(self._names) > _DEEPEST:
            raise UnreadableReportError("it is nested too deeply")
        if tag == "testcase" and not self._builder:
            self._builder, self._case_depth, self._elements = TreeBuilder(), len(self._names), 0
        self._names.append(attributes.get("name", ""))
        if self._builder:
            self._elements += 1
            if self._elements > _MOST_IN_A_CASE:
                raise UnreadableReportError("a test case has too many parts")
            self._builder.start(tag, attributes)
            self._room = _MAX_TEXT

    def data(self, text: str) -> None:
        if self._builder and self._room > 0:
            self._builder.data(text[: self._room])
            self._room -= len(text)

    def end(self, tag: str) -> None:
        self._names.pop()
        if self._builder:
            element = self._builder.end(tag)
            if len(self._names) == self._case_depth:
                self.cases.append(_case(element, self._names[-1]))
                self._builder = None


def read_cases(file: BinaryIO) -> Iterator[JunitCase]:
    """Yield each case as it is read, and raise UnreadableReportError where the file stops making sense."""
    collector = _CaseCollector()
    parser = XMLParser(target=collector)
    try:
        while piece := file.read(1 << 20):
            parser.feed(piece)
            yield from collector.cases
            collector.cases.clear()
        parser.close()
        yield from collector.cases
    except (ParseError, ValueError, LookupError) as error:  # The last two are for an unknown encoding.
        yield from collector.cases
        raise UnreadableReportError(str(error)) from None


def _case(element: Element, suite: str) -> JunitCase:
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    problems = [each for each in case.result if not isinstance(each, Skipped)]
    status, seconds, message, details = TestStatus.PASSED, 0.0, "", ""
    if problems or case.result:
        outcome = (problems or case.result)[0]
        # node:test gives a failing todo both elements.
        status = (
            TestStatus.SKIPPED
            if case.is_skipped and (not problems or _is_todo(element))
            else TestStatus.FAILED
        )
        details = (outcome.text or "").strip()[:_MAX_TEXT]
        message = (outcome.message or details or outcome.type or "")[:_MAX_TEXT]
    elif element.get("status") in ("notrun", "disabled", "skipped"):  # GoogleTest and ctest say it so.
        status = TestStatus.SKIPPED
    with suppress(ValueError):
        seconds = case.time or 0.0
    name, file = case.name or "", element.get("file", "")
    return JunitCase(suite, case.classname or "", name, file, status, seconds, message, details)


def _is_todo(element: Element) -> bool:
    return element.find("skipped[@type='todo']") is not None
