"""The format in which tm's plugins report from inside a test runner.

Each start of a runner appends JSON objects, one to a line, to a file of its own in the readers' folder:

    {"event": "start"}
    {"event": "test", "id": "…", "status": "passed", "seconds": 0.1, "file": "…", "message": "…",
     "frames": ["path:line"], "is_load_failure": false}
    {"event": "end", "complete": true}

A file with no end is that of a runner that crashed. Nothing in a file is trusted.
"""

from typing import Literal

import msgspec

from tm.model.tests import TestResult, TestStatus
from tm.verify.results.watching import Findings, Watch

MAX_TESTS = 500_000
_MAX_FILES = 5000
_MAX_LINE = 64 << 10


class _Event(msgspec.Struct):
    event: Literal["start", "test", "end"]
    id: str = ""
    status: TestStatus = TestStatus.FAILED
    seconds: float = 0
    file: str = ""
    message: str = ""
    frames: tuple[str, ...] = ()
    is_load_failure: bool = False
    complete: bool = True


def read_event_files(watch: Watch, folder: str) -> Findings:
    """Read every file in one folder of the readers' own."""
    folder, findings = f"{watch.folder}/{folder}", Findings()
    names = watch.names_in(folder)
    findings.complete = len(names) <= _MAX_FILES
    for name in names[:_MAX_FILES]:
        try:
            _read_file(watch, f"{folder}/{name}", findings)
        except OSError:
            findings.complete = False
    return findings


def _read_file(watch: Watch, path: str, findings: Findings) -> None:
    decoder, ended = msgspec.json.Decoder(_Event), False
    with watch.open(path) as file:
        while (line := file.readline(_MAX_LINE)) and len(findings.results) < MAX_TESTS:
            try:
                event = decoder.decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                findings.complete = False
                continue
            findings.started = True
            if event.event == "test" and event.id:
                findings.results.append(TestResult(*(getattr(event, name) for name in TestResult._fields)))
            elif event.event == "end":
                ended = event.complete
    findings.complete = findings.complete and ended
