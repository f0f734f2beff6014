"""The format in which tm's plugins report from inside a test runner.

Each start of a runner appends JSON objects, one to a line, to a file of its own in the readers' folder:

    {"event": "start"}
    {"event": "test", "id": "…", "status": "passed", "seconds": 0.1, "file": "…", "message": "…",
     "frames": ["path:line"], "is_load_failure": false}
    {"event": "end", "complete": true, "died": false}

A file with no end is that of a runner that crashed. Nothing in a file is trusted.

In a probe, each process that runs tests also leaves a file in `ran/`, which lists paths in the project.
"""

import sys
from contextlib import suppress
from typing import BinaryIO, Literal

import msgspec

from tm.model.tests import TestResult, TestStatus
from tm.verify.results.watching import MAX_FILE_BYTES, Findings, Watch

MAX_TESTS = 500_000
_MAX_FILES = 5000
_MAX_LINE = 64 << 10
_MOST_BAD_LINES = 1000
_MOST_FRAMES = 50
_MOST_RAN = 5000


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
    died: bool = False


def read_event_files(watch: Watch, folder: str, *, always_ends: bool = False) -> Findings:
    """Read every file in one folder of the readers' own.

    With `always_ends`, only the death of its runner leaves a file without an end.
    """
    folder, parser = f"{watch.folder}/{folder}", _EventParser(always_ends)
    names = watch.names_in(folder)
    parser.findings.complete = len(names) <= _MAX_FILES
    for name in names[:_MAX_FILES]:
        try:
            with watch.open(f"{folder}/{name}") as file:
                parser.read(file)
        except OSError:
            parser.findings.complete = False
    return parser.findings


def files_that_ran(watch: Watch) -> frozenset[str]:
    """Give the files that a probe's tests ran. Where there are too many to be a hint, give none."""
    folder, paths = f"{watch.folder}/ran", set[str]()
    for name in watch.names_in(folder)[:_MAX_FILES] if watch.only else ():
        with suppress(OSError), watch.open(f"{folder}/{name}") as file:
            lines = file.read(1 << 20).decode(errors="replace").split("\n")
            paths.update(line for line in lines if len(line) < 500 and not {"", ".."} & {*line.split("/")})
        if len(paths) > _MOST_RAN:
            return frozenset()
    return frozenset(paths)


class _EventParser:
    """Its limits hold for all the files together."""

    def __init__(self, always_ends: bool) -> None:
        self._always_ends = always_ends
        self.findings = Findings()
        self._decoder = msgspec.json.Decoder(_Event)
        self._bytes_left = MAX_FILE_BYTES
        self._bad_lines = 0

    def read(self, file: BinaryIO) -> None:
        findings, ended, died, bad_before = self.findings, False, False, self._bad_lines
        while line := file.readline(_MAX_LINE):
            self._bytes_left -= len(line)
            if (
                self._bytes_left < 0
                or self._bad_lines > _MOST_BAD_LINES
                or len(findings.results) >= MAX_TESTS
            ):
                ended = died = False
                break
            try:
                event = self._decoder.decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                self._bad_lines += 1
                findings.complete = False
                continue
            findings.started = True
            if event.event == "test" and event.id:
                file_name, frames = sys.intern(event.file), event.frames[-_MOST_FRAMES:]
                findings.results.append(
                    TestResult(
                        event.id,
                        event.status,
                        event.seconds,
                        file_name,
                        event.message,
                        frames,
                        event.is_load_failure,
                    )
                )
            elif event.event == "end":
                ended, died = event.complete, event.died
            elif event.event == "start":
                died = self._always_ends
        findings.died |= died and self._bad_lines == bad_before
        findings.complete = findings.complete and ended
