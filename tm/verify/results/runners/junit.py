"""JUnit files: those that Maven and Gradle write unasked, and those that `verify.reports` names."""

import os
import posixpath
import re
import time
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from tm.config.globs import Globs
from tm.model.logs import Logger
from tm.model.tests import TestResult, TestStatus
from tm.stacks.profiles import markers
from tm.verify.results.event_files import MAX_TESTS
from tm.verify.results.runners import maven
from tm.verify.results.runners.copy_files import from_root, list_folder, walk, with_those_above
from tm.verify.results.runners.equal_names import numbered
from tm.verify.results.runners.jvm_modules import JvmModule, find_modules
from tm.verify.results.watching import Findings, ResultReader, Watch

if TYPE_CHECKING:
    from tm.verify.results.runners.junit_xml import JunitCase

log = Logger(__name__)
# Maven can be set to start each line with the time.
_BUILD_FAILED = re.compile(r"^FAILURE: Build |\[ERROR\] Failed to execute goal")
_CUT_SHORT = re.compile(
    r"The forked VM terminated|There was a timeout|\[ERROR\] COMPILATION ERROR"
    r"|Gradle Test Executor \d+' finished with non-zero|Test process encountered an unexpected problem"
    r"|^> Task \S*(?::t|T)est UP-TO-DATE"
)
_STOPS_AT_A_FAILURE = re.compile(r"--fail-fast|skipAfterFailureCount")
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_MOST_TRACED = 500


class JunitReader(ResultReader):
    clues = (b"[ERROR]", b"FAILURE: Build ", b"> Task ")

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        maven.select(watch)
        self._findings = Findings()
        self._build_failed = False
        self._is_cut_short = False
        self._traced = 0
        self._read: set[str] = set()
        self._set_up_at = self._file_clock()
        # The clock of files moves in steps, and a quick command could write its report within this one.
        deadline = time.monotonic() + 2
        while (
            watch.settings.reports and self._file_clock() == self._set_up_at and time.monotonic() < deadline
        ):
            time.sleep(0.001)

    def _file_clock(self) -> int:
        folder = self.watch.scratch / self.watch.folder
        os.utime(folder)
        return folder.stat().st_ctime_ns

    def read_line(self, line: str) -> None:
        self._build_failed |= bool(_BUILD_FAILED.search(line[:400]))
        self._is_cut_short |= bool(_CUT_SHORT.search(line[:400]))

    def finish(self) -> Findings:
        for module in find_modules(self.watch):
            self._read_module(module)
        if self._findings.started:
            stopped = self._build_failed and _STOPS_AT_A_FAILURE.search(self.watch.settings.command)
            self._findings.complete &= not (stopped or self._is_cut_short)
        if self.watch.settings.reports:
            self._read_named_files()
        # An unreadable report may hold the tests that passed.
        if not self._findings.complete and all(
            each.status == TestStatus.SKIPPED for each in self._findings.results
        ):
            return Findings()
        return self._findings

    def _cases(self, path: str) -> list["JunitCase"] | None:
        """Read a report, or give None unless this run of the command wrote it."""
        from tm.verify.results.runners.junit_xml import UnreadableReportError, read_cases

        cases: list[JunitCase] = []
        self._read.add(path)
        try:
            with self.watch.open(f"copy/{path}") as file:
                status = os.fstat(file.fileno())
                # An old file may be dated in the future, and one that was moved has a new ctime.
                if min(status.st_mtime_ns, status.st_ctime_ns) <= self._set_up_at:
                    return None
                for case in read_cases(file):
                    if len(cases) + len(self._findings.results) >= MAX_TESTS:
                        raise UnreadableReportError("there are too many tests")
                    cases.append(case)
            self._findings.started = True
        except (OSError, UnreadableReportError) as why:
            log.debug("the report %r could not be read whole: %s", path, why)
            self._findings.complete = False
            self._findings.started |= bool(cases)
        return cases

    def _read_module(self, module: JvmModule) -> None:
        filled = 0
        for folder, task in module.report_folders():
            names = [
                name for name in list_folder(self.watch, folder).files if re.fullmatch(r"TEST-.*\.xml", name)
            ]
            reports = [cases for name in names if (cases := self._cases(f"{folder}/{name}")) is not None]
            filled += bool(reports)
            for cases in reports:
                self._findings.results += numbered(self._jvm_results(module, task, cases))
        # A build stops at its first failure, so a suite with no report may not have been reached.
        if self._build_failed and filled < module.count_suites():
            self._is_cut_short = True

    def _jvm_results(self, module: JvmModule, task: str, cases: list["JunitCase"]) -> Iterator[TestResult]:
        place = " ".join(filter(None, [module.folder.path, "" if task == "test" else task]))
        source_of = cache(module.source_of)
        # Gradle's retry plugin lists every try. Equal names may be different tests, but those fail the build.
        last_passed = {case[:3]: at for at, case in enumerate(cases) if case.status == TestStatus.PASSED}
        for at, case in enumerate(cases):
            failed = case.status == TestStatus.FAILED
            if task and failed and not self._build_failed and last_passed.get(case[:3], -1) > at:
                continue
            owner = case.classname or case.suite
            is_load_failure = failed and case.name in (*_WHOLE_CLASS, owner)
            # A parameter with no toString() is shown by its address.
            name = re.sub(r"(?<=[\w;])@[0-9a-f]{5,8}\b(?![.@])", "", case.name)
            id = owner if is_load_failure or not name else f"{owner}{'.' if task else '#'}{name}"
            self._traced += failed
            yield TestResult(
                f"{place}: {id}" if place else id,
                case.status,
                case.seconds,
                source_of(owner) or owner,
                re.sub(r"^[\w.]+\.(?:Assertion\w*Error|ComparisonFailure): ", "", case.message),
                module.frames(case.details) if failed and self._traced <= _MOST_TRACED else (),
                is_load_failure,
            )

    def _read_named_files(self) -> None:
        globs = Globs(self.watch.settings.reports)

        def enter(path: str) -> bool:
            return posixpath.basename(path) not in (".git", "node_modules", ".venv") or globs.leads_into(path)

        for folder in walk(self.watch, enter):
            for path in (posixpath.join(folder.path, name) for name in folder.files):
                # A folder of reports also holds logs and screenshots.
                if (
                    path not in self._read
                    and globs.match(path)
                    and (path.endswith(".xml") or globs.names(path))
                ):
                    package = self._package_of(folder.path)
                    cases = self._cases(path) or []
                    self._findings.results += numbered(self._named_result(package, case) for case in cases)

    def _package_of(self, folder: str) -> str:
        """Find the part of the project that a report lies in. The report's own name may hold a time."""
        signs = set(markers())
        return next(
            (up for up in with_those_above(folder) if signs & {*list_folder(self.watch, up).files}), ""
        )

    def _named_result(self, package: str, case: "JunitCase") -> TestResult:
        owner = case.classname or case.suite
        owner = from_root(self.watch, owner) or owner
        id = case.name if case.name.startswith(owner) else f"{owner}.{case.name}"
        file = case.file and (
            from_root(self.watch, case.file) or posixpath.normpath(posixpath.join(package, case.file))
        )
        return TestResult(
            f"{package}: {id}" if package else id, case.status, case.seconds, file or owner, case.message
        )


READER = JunitReader
