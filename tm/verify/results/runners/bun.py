"""`bun test`, from its output. Bun loads no preload from NODE_OPTIONS, and has room for only one reporter."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from tm.model.tests import TestResult, TestStatus
from tm.verify.results.event_files import MAX_TESTS
from tm.verify.results.runners.wrappers import stand_in_for
from tm.verify.results.watching import Findings, ResultReader, Watch

_PREFIX = re.compile(r"(\S+) [\w:-]+: |([^\s:]+):[\w:-]+: ")
"""What pnpm and `bun --filter`, or Turborepo, put before each line of a package."""
_BANNER = re.compile(r"bun test v\d\S* \(\w+\)")
_SCRIPT = re.compile(r"> (\S+?)(?:@\S*)? [\w:-]+(?: /.*)?")
_FILE = re.compile(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):")
_TEST_FILE = re.compile(r"\w.*[._](?:test|spec)\.[cm]?[jt]sx?")
_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \(attempt \d+\))?(?: \[([\d.]+)(m?s)\])?")
_RECAP = re.compile(r"\d+ tests? (?:skipped|todo|failed):")
_TOTAL = re.compile(r" *(\d+) (pass|fail|skip|todo)")
_END = re.compile(r"Ran \d+ tests? across \d+ files?\.")
_ERROR = re.compile(r"(?:error|\w*Error): ")
_FRAME = re.compile(r"\s+at (?:.*? \()?(/.+?):(\d+):\d+\)?")
_STATUSES = {"pass": TestStatus.PASSED, "fail": TestStatus.FAILED}
_MOST_FOLDERS = 2000


class _Package(msgspec.Struct):
    name: str = ""


@dataclass
class _BunRun:
    package: str
    """The name or folder of its package, where the output gives one."""
    is_prefixed: bool
    results: list[TestResult] = field(default_factory=list)
    """Their files are from the folder in which bun started, and their ids are only their names."""
    totals: dict[str, int] = field(default_factory=dict)
    file: str = ""
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=200))
    """The lines since the last result, among which is the next one's error."""
    inner_runs: int = 0
    is_summing_up: bool = False
    is_in_stray_error: bool = False
    has_ended: bool = False

    @property
    def may_begin_file(self) -> bool:
        """A file's name follows an empty line, which pnpm leaves out."""
        return self.is_prefixed or (bool(self.recent) and self.recent[-1] in ("", "::endgroup::"))


class BunReader(ResultReader):
    clues = (b"bun test",)

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        self._runs: list[_BunRun] = []
        self._open: dict[str, _BunRun] = {}
        """By the prefix of their lines, since packages may run at once."""
        self._last_script = ""
        self._count = 0
        files = sorted({test.file for test in watch.only})
        if files and all(map(_TEST_FILE.fullmatch, files)) and "bun test" in watch.scripts:
            watch.write("bun/only", "".join(f"{watch.copy_in_job}/{file}\n" for file in files))
            stand_in_for(watch, "bun", "bun", "bun.sh")

    def read_line(self, line: str) -> None:
        prefix, package = "", self._last_script
        if (found := _PREFIX.match(line)) and (found[0] in self._open or _BANNER.match(line, found.end())):
            prefix, package, line = found[0], found[1] or found[2], line[found.end() :]
        run = self._open.get(prefix)
        if _BANNER.match(line):
            if run:
                run.inner_runs += 1
            else:
                self._open[prefix] = _BunRun(package, is_prefixed=bool(prefix))
                self._runs.append(self._open[prefix])
        elif not run:
            if script := _SCRIPT.fullmatch(line.replace("> bun ", "")):
                self._last_script = script[1]
        elif run.inner_runs:
            if _END.match(line):
                run.inner_runs -= 1
        elif _END.match(line):
            run.has_ended = True
            del self._open[prefix]
        elif self._count < MAX_TESTS:
            self._read_own_line(run, line)

    def _read_own_line(self, run: _BunRun, line: str) -> None:
        if total := _TOTAL.fullmatch(line):
            run.totals[total[2]] = int(total[1][:9])
        elif run.is_summing_up or _RECAP.fullmatch(line):
            run.is_summing_up = True
        elif (header := _FILE.fullmatch(line)) and run.may_begin_file:
            run.file = header[1]
            run.recent.clear()
        elif result := _RESULT.fullmatch(line):
            seconds = 0.0
            with suppress(ValueError):
                seconds = float(result[3] or 0) / (1000 if result[4] == "ms" else 1)
            self._add(run, TestResult(result[2], _STATUSES.get(result[1], TestStatus.SKIPPED), seconds))
        elif line.startswith("  ^ ") and run.results and not run.recent:
            run.results[-1] = run.results[-1]._replace(message=line[4:])
        elif line == "# Unhandled error between tests":
            run.is_in_stray_error = True
            run.recent.clear()
        elif run.is_in_stray_error and line.startswith("-----") and run.recent:
            run.is_in_stray_error = False
            has_tests = bool(run.results) and run.results[-1].file == run.file
            self._add(run, TestResult("", TestStatus.FAILED, is_load_failure=not has_tests))
        else:
            run.recent.append(line)

    def _add(self, run: _BunRun, result: TestResult) -> None:
        if result.status == TestStatus.FAILED:
            result = self._explained(result, list(run.recent))
        run.results.append(result._replace(file=run.file))
        run.recent.clear()
        self._count += 1

    def _explained(self, result: TestResult, lines: list[str]) -> TestResult:
        root = f"{self.watch.copy_in_job}/"
        start = next((number for number, line in enumerate(lines) if _ERROR.match(line)), len(lines))
        message: list[str] = []
        frames: list[str] = []
        for line in lines[start:]:
            if frame := _FRAME.fullmatch(line):
                frames.insert(0, f"{frame[1]}:{frame[2]}")
            elif frames:
                break
            else:
                message.append(line)
        own = (each.removeprefix(root) for each in frames if each.startswith(root))
        return result._replace(
            message="\n".join(message).removeprefix("error: ").replace(root, "").strip()[:5000],
            frames=tuple(each for each in own if "node_modules/" not in each),
        )

    def finish(self) -> Findings:
        findings = Findings()
        taken: set[str] = set()
        for run in self._runs:
            shown = Counter(result.status for result in run.results)
            hides_passes = run.totals.get("pass") and not shown[TestStatus.PASSED]
            hides_all = any(run.totals.values()) and not run.results
            if hides_passes or hides_all or not all(result.file for result in run.results):
                # So it is with --dots, --only-failures or forced colours, and half a report would mislead.
                return Findings()
            if not run.results and not run.has_ended:
                continue
            folder = self._folder_of(run, taken)
            if folder is None:
                continue  # Its files are not the project's, so a test made them.
            findings.started = True
            findings.results += _named(run, folder)
            taken.update(os.path.join(folder, result.file) for result in run.results)
            findings.complete &= (
                run.has_ended
                and run.totals.get("pass") == shown[TestStatus.PASSED]
                # These are hooks, whose tests then do not run.
                and not any(result.id.endswith("(unnamed)") for result in run.results)
            )
        return findings

    def _folder_of(self, run: _BunRun, taken: set[str]) -> str | None:
        """Find where bun started, which it does not print, from the files that it names."""
        files = {result.file for result in run.results}

        def has(folder: str, file: str) -> bool:
            inside, name = os.path.split(os.path.normpath(os.path.join(folder, file)))
            return not inside.startswith(("/", "..")) and name in self.watch.names_in(
                f"copy/{inside}".rstrip("/")
            )

        def unlikeliness(folder: str) -> tuple[bool, bool]:
            is_named = bool(run.package) and run.package in (folder, self._package_name(folder))
            return not is_named, any(os.path.join(folder, file) in taken for file in files)

        fitting = [folder for folder in self._folders if all(has(folder, file) for file in files)]
        return min(fitting, key=unlikeliness, default=None)

    @cached_property
    def _folders(self) -> list[str]:
        """The copy's folders, the shallowest first."""
        folders = [""]
        for folder in folders:
            if len(folders) < _MOST_FOLDERS:
                names = self.watch.names_in(f"copy/{folder}".rstrip("/"))
                paths = (os.path.join(folder, name) for name in names if name not in ("node_modules", ".git"))
                folders += [path for path in paths if self.watch.names_in(f"copy/{path}")]
        return folders

    def _package_name(self, folder: str) -> str:
        try:
            with self.watch.open(os.path.join("copy", folder, "package.json")) as file:
                return msgspec.json.decode(file.read(), type=_Package).name
        except (OSError, msgspec.DecodeError, UnicodeError, RecursionError):
            return ""


def _named(run: _BunRun, folder: str) -> Iterator[TestResult]:
    """Give each result its id. Tests of equal names are numbered from the second on."""
    seen: Counter[str] = Counter()
    for result in run.results:
        file = os.path.normpath(os.path.join(folder, result.file))
        name = f"{file} > {result.id}" if result.id else file
        seen[name] += 1
        yield result._replace(
            id=f"{name} ({seen[name]})" if seen[name] > 1 and result.id else name, file=file
        )


READER = BunReader
