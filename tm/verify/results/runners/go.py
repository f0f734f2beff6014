"""go test. It names no passing test unless asked, so each test program is started through go.sh."""

import os
import posixpath
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from tm.model.tests import TestResult, TestStatus
from tm.verify.results.event_files import MAX_TESTS
from tm.verify.results.runners.copy_files import from_root, list_folder, read_text, with_those_above
from tm.verify.results.runners.wrappers import (
    MAX_MESSAGE_LINES,
    ProgramRecord,
    can_wrap,
    records,
    write_wrapper,
)
from tm.verify.results.watching import Findings, ResultReader, Watch

_STATUSES = {"PASS": TestStatus.PASSED, "FAIL": TestStatus.FAILED, "SKIP": TestStatus.SKIPPED}
# A test's own output may have left a line unfinished, so these need not start one.
_PROGRESS = re.compile(r"=== (RUN|PAUSE|CONT|NAME) +(\S*)$")
_OUTCOME = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \((\d{1,9}\.\d+)s\)$")
_LOGGED = re.compile(r" +([^\s:]+\.go):(\d+): ?(.*)")
_STACK_FRAME = re.compile(r"\t(/.+\.go):(\d+)(?: \+0x\w+)?")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_COMPILER_ERROR = re.compile(r"(?:\./)?([^\s:]+\.go):(\d+):\d+: .+")
_MOST_SELECTED = 1000


class GoReader(ResultReader):
    clues = (b"ok  \t", b"FAIL\t", b".go:")

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        self._passed_packages: set[str] = set()
        self._not_built: set[str] = set()
        self._compiler_errors: dict[str, str] = {}
        self._being_built = ""
        if can_wrap(watch):
            # Under a name that it has seen, go would repeat results from its cache. Builds do not rest on it.
            wrapper = write_wrapper(watch, "go", f"exec-{os.urandom(4).hex()}", "go.sh")
            self._add_flag(f"-exec={wrapper} -vet=off" if self._select() else f"-exec={wrapper}")

    def _add_flag(self, flag: str) -> None:
        """Add a flag where it counts least, so that it takes the place of none of the project's."""
        watch = self.watch
        if flags := watch.env.get("GOFLAGS"):
            watch.env["GOFLAGS"] = f"{flag} {flags}"
            return
        # The variable would hide what `go env -w` has set, and what an image sets.
        settings = read_text(watch, "home/.config/go/env")
        own = re.findall(r"(?m)^GOFLAGS=(.*)$", settings)[-1:]
        others = re.sub(r"(?m)^GOFLAGS=.*\n?", "", settings)
        watch.env["GOENV"] = str(watch.write("go/env", f"GOFLAGS={' '.join([flag, *own])}\n{others}"))

    def _select(self) -> bool:
        """Choose the test functions to run. Subtests may lean on each other, so a function runs whole."""
        found = [
            re.fullmatch(rf"{re.escape(test.file)}\.((?:Test|Example|Fuzz)\w*)(?:/.*)?", test.id)
            for test in self.watch.only
        ]
        names = sorted({match[1] for match in found if match})
        if can_select := all(found) and 0 < len(names) <= _MOST_SELECTED:
            self.watch.write("go/only", f"^({'|'.join(names)})$")
        return can_select

    def read_line(self, line: str) -> None:
        if len(self._passed_packages) + len(self._not_built) + len(self._compiler_errors) > MAX_TESTS:
            return
        if line.startswith("ok  \t"):
            self._passed_packages.add(line.split("\t")[1])
        elif match := _NOT_BUILT.fullmatch(line):
            self._not_built.add(match[1])
        elif line.startswith("# "):
            self._being_built = line[2:].partition(" ")[0].strip("[]").removesuffix("_test")
        elif _COMPILER_ERROR.fullmatch(line):
            self._compiler_errors.setdefault(self._being_built, line[:400])

    def finish(self) -> Findings:
        findings, packages = Findings(), set()
        mended: set[str] = set()
        for record in records(self.watch, "go", findings):
            program = _GoProgram(self.watch, record)
            try:
                for line in record.lines():
                    program.read_line(line)
                    if match := _NOT_BUILT.fullmatch(line):  # It is from a go that a test started.
                        self._not_built.discard(match[1])
            except OSError:
                findings.complete = False
                continue
            results = list(program.results())[: max(MAX_TESTS - len(findings.results), 0)]
            findings.started = True
            findings.results += results
            findings.complete &= program.is_complete and len(findings.results) < MAX_TESTS
            packages.add(program.package)
            if program.is_retry:
                mended |= {each.id for each in results if each.status == TestStatus.PASSED}
        findings.results = [
            each._replace(status=TestStatus.PASSED, message="", frames=()) if each.id in mended else each
            for each in findings.results
        ]
        findings.results += map(self._build_failure, sorted(self._not_built - packages))
        if not self._passed_packages <= packages:  # They ran unwatched, and may hold every test that passed.
            findings.complete = False
            findings.started &= any(each.status != TestStatus.SKIPPED for each in findings.results)
        return findings

    def _build_failure(self, package: str) -> TestResult:
        # With no error of its own, it imports a package that has one.
        message = self._compiler_errors.get(package) or next(iter(self._compiler_errors.values()), "")
        place = _COMPILER_ERROR.fullmatch(message)
        is_from_root = (
            place and not place[1].startswith(("/", "..")) and read_text(self.watch, f"copy/{place[1]}")
        )
        frames = (f"{place[1]}:{place[2]}",) if place and is_from_root else ()
        return TestResult(package, TestStatus.FAILED, 0, package, message or "build failed", frames, True)


@dataclass
class _GoTest:
    status: TestStatus | None = None
    seconds: float = 0
    log: list[str] = field(default_factory=list)


class _GoProgram:
    """Reads the verbose output of one package's test program."""

    def __init__(self, watch: Watch, record: ProgramRecord) -> None:
        self._watch, self._exit_code = watch, record.exit_code
        self._arguments = record.about[1:]
        self._folder = from_root(watch, record.about[0])
        self.package = self._import_path()
        self._tests: list[tuple[str, _GoTest]] = []
        self._unfinished: dict[str, _GoTest] = {}
        self._running: set[str] = set()
        """The test functions that have started, and have neither paused nor ended."""
        self._current: _GoTest | None = None
        self._last_failed: _GoTest | None = None
        self._outside_tests: list[str] = []
        self._panic = ""
        self._stack: list[str] = []
        self._ended = False

    def _import_path(self) -> str:
        for above in with_those_above(self._folder) if self._folder is not None else ():
            module = read_text(self._watch, posixpath.join("copy", above, "go.mod"))
            if match := re.search(r'(?m)^\ufeff?[ \t]*module[ \t]+"?([^\s"]+)', module):
                return f"{match[1]}/{(self._folder or '')[len(above) :].lstrip('/')}".rstrip("/")
        return self._folder or posixpath.basename("".join(self._arguments[:1])).removesuffix(".test")

    @property
    def is_retry(self) -> bool:
        """gotestsum runs a failed test again by its exact name."""
        by_name = any(re.fullmatch(r"-test\.run=\^.+\$", each) for each in self._arguments)
        return by_name and "-test.v=test2json" in self._arguments

    @property
    def is_complete(self) -> bool:
        stopped = self._exit_code and "-test.failfast=true" in self._arguments
        return self._ended and self._exit_code is not None and not stopped

    def read_line(self, line: str) -> None:
        line = line.replace("\x16", "")  # With -json, it marks the lines that go itself wrote.
        if match := _PROGRESS.search(line):
            self._progress(match[1], match[2])
        elif match := _OUTCOME.search(line):
            self._current = test = self._unfinished.pop(match[2], None)
            self._running.discard(match[2])
            if test:
                test.status, test.seconds = _STATUSES[match[1]], float(match[3])
                self._last_failed = test if test.status == TestStatus.FAILED else None
        elif line in ("PASS", "FAIL") and not self._running:
            self._ended, self._current = True, None
        elif line.startswith(("panic: ", "fatal error: ")):
            self._panic, self._stack = line, []
        elif self._panic and (match := _STACK_FRAME.fullmatch(line)):
            if len(self._stack) < MAX_MESSAGE_LINES and (path := from_root(self._watch, match[1])):
                self._stack.append(f"{path}:{match[2]}")
        else:
            log = self._current.log if self._current else self._outside_tests
            log.append(line)
            if len(log) > 10 * MAX_MESSAGE_LINES:
                del log[MAX_MESSAGE_LINES:-MAX_MESSAGE_LINES]

    def _progress(self, step: str, name: str) -> None:
        function, _, subtest = name.partition("/")
        # Test functions start one at a time. One that starts inside another is a test's own doing.
        is_ours = function in self._unfinished if subtest else not self._running
        if step == "RUN" and is_ours and len(self._tests) < MAX_TESTS:
            self._unfinished[name] = _GoTest()
            self._tests.append((name, self._unfinished[name]))
            self._panic, self._last_failed = "", None
        if name in self._unfinished:
            self._current = self._unfinished[name]
            if step == "PAUSE":
                self._running.discard(name)
            elif not subtest:
                self._running.add(name)

    def results(self) -> Iterator[TestResult]:
        crashed = bool(self._exit_code) and not self._ended
        # Where only one test function was running, that one ended the program.
        if crashed and len(self._running) == 1 and not (self._panic and self._last_failed):
            self._last_failed = self._unfinished[next(iter(self._running))]
            self._last_failed.status = TestStatus.FAILED
            if self._current and self._current is not self._last_failed:
                self._last_failed.log += self._current.log
        files = list_folder(self._watch, self._folder).files if self._folder is not None else []
        any_failed = False
        for name, test in self._tests:
            # TestMain may excuse a failure, and go then says that the package passed.
            if test.status and not (test.status == TestStatus.FAILED and self._exit_code == 0):
                any_failed |= test.status == TestStatus.FAILED
                result = TestResult(f"{self.package}.{name}", test.status, test.seconds, self.package)
                if crashed and self._panic and test is self._last_failed:
                    yield result._replace(message=self._panic, frames=tuple(reversed(self._stack)))
                else:
                    yield (
                        result
                        if test.status == TestStatus.PASSED
                        else self._explained(result, test.log, files)
                    )
        if self._exit_code and not any_failed:
            message = self._panic or "\n".join(self._outside_tests[:MAX_MESSAGE_LINES]).strip()
            message = message or f"exit status {self._exit_code}"
            frames = tuple(reversed(self._stack))
            yield TestResult(self.package, TestStatus.FAILED, 0, self.package, message, frames, True)

    def _explained(self, result: TestResult, log: list[str], files: list[str]) -> TestResult:
        """Add what the test logged. go does not mark errors, but the last entry is nearly always one."""
        entries: list[tuple[re.Match[str], list[str]]] = []
        for line in log:
            if match := _LOGGED.fullmatch(line):
                entries.append((match, []))
            elif entries and line.startswith("        "):
                entries[-1][1].append(line)
        texts = [(f"{first[3]}\n" + textwrap.dedent("\n".join(rest))).strip() for first, rest in entries]
        if result.status == TestStatus.SKIPPED:
            return result._replace(message="".join(texts[-1:]))
        # testify starts with the path of the copy, and gives the assertion after it.
        texts = [re.sub(r"(?s)\AError Trace:.*?Error: *\t", "", text) for text in texts]
        frames = [
            f"{posixpath.join(self._folder or '', first[1])}:{first[2]}"
            for first, _ in entries
            if first[1] in files
        ]
        message = "\n".join(texts[-1:] + texts[:-1] or log[-MAX_MESSAGE_LINES:])
        return result._replace(message=message, frames=tuple(frames))


READER = GoReader
