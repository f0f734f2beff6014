"""cargo test. Its output does not say which package a test is of, so each program goes through cargo.sh."""

import platform
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from tm.model.tests import TestResult, TestStatus
from tm.verify.results.event_files import MAX_TESTS
from tm.verify.results.runners.copy_files import (
    from_root,
    may_hold_builds,
    near_the_root,
    read_text,
    walk,
    with_those_above,
)
from tm.verify.results.runners.wrappers import (
    MAX_MESSAGE_LINES,
    ProgramRecord,
    can_wrap,
    records,
    write_wrapper,
)
from tm.verify.results.watching import Findings, ResultReader, Watch

_SYSTEMS = ("UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored")
_PANIC = re.compile(r"thread '.*?'(?: \(\d+\))? panicked at ")
_PLACE = r"(?P<path>\S+):(?P<line>\d+):\d+"
# Before Rust 1.73 the message came first.
_PANIC_FORMS = (rf"(?s){_PLACE}:\n?(?P<message>.*)", rf"(?s)'(?P<message>.*)', {_PLACE}")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d{1,9})\)")
_MOST_SELECTED = 1000


class CargoReader(ResultReader):
    clues = (b"test result: ", b"to rerun pass", b"could not compile")

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        self._stopped = False
        self._compiled = True
        self._unread_summaries = 0
        if can_wrap(watch) and self._is_plain_cargo_project():
            runner = write_wrapper(watch, "cargo", "runner", "cargo.sh")
            machine = platform.machine().upper().replace("ARM64", "AARCH64")
            for system in _SYSTEMS:
                watch.env.setdefault(f"CARGO_TARGET_{machine}_{system}_RUNNER", str(runner))
            watch.env.setdefault(
                "CARGO_BUILD_RUSTDOC", str(write_wrapper(watch, "cargo", "rustdoc", "cargo.sh"))
            )
            self._select()

    def _is_plain_cargo_project(self) -> bool:
        """Say whether there is a Cargo project whose settings the wrapper would not override."""
        if not any("Cargo.toml" in folder.files for folder in walk(self.watch, near_the_root)):
            return False
        with_settings = (each.path for each in walk(self.watch, may_hold_builds) if ".cargo" in each.folders)
        folders = ["home", *(f"copy/{path}".rstrip("/") for path in with_settings)]
        paths = (f"{folder}/.cargo/{name}" for folder in folders for name in ("config", "config.toml"))
        own = re.compile(r"""(?m)^[^#\n]*\b(?:runner|rustdoc)["']?[ \t]*=""")
        return not any(own.search(read_text(self.watch, path)) for path in paths)

    def _select(self) -> None:
        """Choose tests in the programs that have some in `only`. Others run only if they may hold one."""
        tests = [test for test in self.watch.only if test.file.endswith(".rs")]
        if tests:
            self.watch.write("cargo/go-on", "")
        named = [(test.id.removeprefix(f"{test.file}::"), test) for test in tests if " - " not in test.id]
        if 0 < len(named) <= _MOST_SELECTED and all(re.fullmatch(r"[\w:#]+", name) for name, _ in named):
            self.watch.write("cargo/only", "".join(f"{name} {test.file}\n" for name, test in named))
            if len(named) == len(tests) and not any(test.is_load_failure for test in tests):
                self.watch.write("cargo/no-others", "")

    def read_line(self, line: str) -> None:
        if _SUMMARY.match(line):
            self._unread_summaries += 1
        elif line.startswith("error: could not compile"):
            self._compiled = False
        elif line.startswith("error: ") and "to rerun pass" in line:
            self._stopped = True
        elif re.match(r"error: \d+ targets? failed", line):  # Only --no-fail-fast says so.
            self._stopped = False

    def finish(self) -> Findings:
        findings, any_failed, has_unread_tests = Findings(), False, False
        for record in records(self.watch, "cargo", findings):
            try:
                program = _CargoProgram(self.watch, record)
            except OSError:
                findings.complete = False
                continue
            findings.started |= program.started
            findings.results += list(program.results())[: max(MAX_TESTS - len(findings.results), 0)]
            findings.complete &= program.is_complete and len(findings.results) < MAX_TESTS
            self._unread_summaries -= program.summaries
            any_failed |= bool(record.exit_code)
            # A harness of the project's own may be all that runs, and then "no test passed" would be false.
            has_unread_tests |= not program.started and record.exit_code == 0
        if self._unread_summaries > 0:  # The command has a runner of its own, so only doc tests were watched.
            findings.complete, has_unread_tests = False, True
        if has_unread_tests and all(each.status == TestStatus.SKIPPED for each in findings.results):
            return Findings()
        findings.complete &= self._compiled and not (any_failed and self._stopped)
        return findings


class _CargoProgram:
    """Reads the output of one test program, or of one crate's doc tests."""

    def __init__(self, watch: Watch, record: ProgramRecord) -> None:
        folder, kind, source, *_ = *record.about, "", ""
        self._exit_code, self._is_doc = record.exit_code, kind == "doc"
        self._root = self._workspace(from_root(watch, folder) or "", source)
        self._file = posixpath.join(self._root, from_root(watch, source) or source)
        self._watch = watch
        self.started = False
        self.summaries = 0
        self._said: dict[str, str] = {}
        """What follows each test's name on its line."""
        self._failed: list[str] = []
        self._output: dict[str, list[str]] = {}
        self._summary: Counter[TestStatus] | None = None
        self._read(record)
        self._statuses = self._settle(record)

    def _workspace(self, folder: str, source: str) -> str:
        """Find the folder that rustc's paths start from. Tests run in their package, at or below it."""
        if self._is_doc:
            return folder
        inside = (
            up for up in with_those_above(folder) if posixpath.join(up, source).startswith(f"{folder}/")
        )
        return [folder, *inside][-1] if not source.startswith("/") else ""

    def _read(self, record: ProgramRecord) -> None:
        listed: list[str] | None = None
        output: list[str] | None = None
        for line in record.lines():
            if match := _SUMMARY.match(line):
                self.summaries += 1
                # Doc tests come in several batches. In a program, only the last summary is its own.
                if not self._is_doc or self._summary is None:
                    self._summary, self._failed = Counter(), []
                self._summary.update(dict(zip(TestStatus, map(int, match.groups()), strict=True)))
                self._failed += listed or []
                listed = output = None
            elif line in ("failures:", "successes:"):
                listed, output = [] if line == "failures:" else None, None
            elif line.startswith("---- ") and line.endswith(" stdout ----") and len(self._output) < MAX_TESTS:
                output = self._output.setdefault(line[5:-12], [])
            elif output is not None:
                if _PANIC.match(line):
                    output.clear()
                if len(output) < MAX_MESSAGE_LINES:
                    output.append(line)
            elif listed is not None and line.startswith("    "):
                listed.append(line[4:])
            elif re.fullmatch(r"running \d+ tests?", line):
                self.started = True
            elif " ... " in line and (match := _TEST.match(line)) and len(self._said) < MAX_TESTS:
                self._said[match[1]] = match[2]

    def _settle(self, record: ProgramRecord) -> dict[str, TestStatus]:
        """Give each test's status. Tests print into each other's lines, so the summary has the last word."""
        ignored = {name for name, said in self._said.items() if said.startswith("ignored")}
        if self._summary is None or self._exit_code is None or (self._exit_code and not self._failed):
            words = {"ok": TestStatus.PASSED, "FAILED": TestStatus.FAILED}
            sure = {name: words[said] for name, said in self._said.items() if said in words}
            return sure | dict.fromkeys(ignored, TestStatus.SKIPPED)
        names = list(self._said)
        if record.has("all") and (listed := _listed(record, "all")):
            names, ignored = listed, set(_listed(record, "ignored"))
        skipped = ignored if self._summary[TestStatus.SKIPPED] else ()
        failed = dict.fromkeys(self._failed if self._exit_code else (), TestStatus.FAILED)
        statuses = (
            dict.fromkeys(names, TestStatus.PASSED) | dict.fromkeys(skipped, TestStatus.SKIPPED) | failed
        )
        if Counter(statuses.values()) == self._summary:
            return statuses
        return {name: TestStatus.PASSED for name in names if self._said.get(name) == "ok"} | failed

    @property
    def is_complete(self) -> bool:
        if not self.started:
            return self._exit_code == 0
        return self._exit_code is not None and Counter(self._statuses.values()) == self._summary

    def results(self) -> Iterator[TestResult]:
        for name, id, file in self._named():
            result = TestResult(id, self._statuses[name], file=file)
            if result.status == TestStatus.SKIPPED:
                result = result._replace(message=self._said.get(name, "").partition("ignored, ")[2])
            yield self._explained(result, name) if result.status == TestStatus.FAILED else result
        if self._exit_code and TestStatus.FAILED not in self._statuses.values() and not self._is_doc:
            message = f"The test program ended with exit code {self._exit_code}, and named no failed test."
            yield TestResult(self._file, TestStatus.FAILED, 0, self._file, message, is_load_failure=True)

    def _named(self) -> Iterator[tuple[str, str, str]]:
        """Yield each test's name, id and file. Doc tests are numbered, since their lines change."""
        if not self._is_doc:
            yield from ((name, f"{self._file}::{name}", self._file) for name in self._statuses)
            return
        seen: Counter[str] = Counter()
        for match in sorted(
            filter(None, map(_DOC_TEST.match, self._statuses)), key=lambda each: int(each[3])
        ):
            file = from_root(self._watch, match[1]) or posixpath.normpath(
                posixpath.join(self._root, match[1])
            )
            id = f"{file} - {match[2] or '(crate)'}"
            seen[id] += 1
            yield match.string, id if seen[id] == 1 else f"{id} ({seen[id]})", file

    def _explained(self, result: TestResult, name: str) -> TestResult:
        lines = [line for line in self._output.get(name, []) if not line.startswith("note: run with `RUST_")]
        message = "\n".join(lines).partition("stack backtrace:")[0].strip()
        if start := _PANIC.match(message):
            message = message[start.end() :]
            for panic in filter(None, [re.match(form, message) for form in _PANIC_FORMS]):
                is_ours = not self._is_doc and not panic["path"].startswith("/")
                frames = (f"{posixpath.join(self._root, panic['path'])}:{panic['line']}",) if is_ours else ()
                return result._replace(message=panic["message"], frames=frames)
        return result._replace(message=message)


def _listed(record: ProgramRecord, name: str) -> list[str]:
    return [
        line.rpartition(": ")[0] for line in record.lines(name) if line.endswith((": test", ": benchmark"))
    ]


READER = CargoReader
