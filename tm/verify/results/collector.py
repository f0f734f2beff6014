"""Watch one run of the command with every reader, and make a bounded, redacted report of it."""

import os
import pkgutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

from tm.model.logs import Logger
from tm.model.settings import Settings
from tm.model.tests import TestCounts, TestReport, TestResult, TestStatus
from tm.verify.results import runners
from tm.verify.results.failures import ESCAPE_SEQUENCE
from tm.verify.results.watching import Findings, ResultReader, Watch
from tm_sandbox.protocol import Places

log = Logger(__name__)
_MAX_LINE = 16 << 10
_MAX_ID = 500
_MAX_MESSAGE = 600
_MOST_MESSAGES = 500
_MOST_FRAMES = 8
_WORSE = {TestStatus.SKIPPED: 0, TestStatus.PASSED: 1, TestStatus.FAILED: 2}


def _reader_classes() -> Iterator[type[ResultReader]]:
    """Each module in `runners/` that defines READER is one."""
    for module in pkgutil.iter_modules(runners.__path__):
        if reader := getattr(import_module(f"{runners.__name__}.{module.name}"), "READER", None):
            yield reader


class Collector:
    def __init__(
        self,
        settings: Settings,
        scratch: Path,
        places: Places,
        env: dict[str, str],
        only: Sequence[TestResult],
    ) -> None:
        """Prepare the readers, which add to `env`."""
        name = f".tm-{os.urandom(4).hex()}"
        self._readers: list[ResultReader] = []
        self._waiting: list[ResultReader] = []
        """Those that read the output, and have not yet seen their runner in it."""
        self._listening: list[ResultReader] = []
        self._partial = b""
        if (scratch / "home").is_symlink():  # Setup put it there, and tm must not write where it leads.
            return
        watch = Watch(settings, scratch, f"home/{name}", places.home / name, places.copy, env, only)
        (scratch / watch.folder).mkdir()
        self._readers = [reader(watch) for reader in _reader_classes()]
        self._waiting = [reader for reader in self._readers if reader.clues]

    def add_output(self, data: bytes) -> None:
        lines, _, rest = (self._partial + data).rpartition(b"\n")
        self._partial = rest[:_MAX_LINE]
        for reader in [each for each in self._waiting if any(clue in lines for clue in each.clues)]:
            self._waiting.remove(reader)
            self._listening.append(reader)
        if self._listening and lines:
            for line in ESCAPE_SEQUENCE.sub("", lines.decode(errors="replace")).split("\n"):
                for reader in self._listening:
                    reader.read_line(line[:_MAX_LINE].rstrip("\r"))

    def finish(self, redact: Callable[[str], str]) -> tuple[TestReport, TestCounts] | None:
        """Give the report, or None if no known runner started."""
        self.add_output(b"\n")
        found: list[Findings] = [each for reader in self._readers if (each := reader.finish()).started]
        log.debug("%d test runners reported", len(found))
        if not found:
            return None
        results: dict[str, TestResult] = {}
        for result in _fit_to_keep([result for each in found for result in each.results], redact):
            if result.id not in results or _WORSE[result.status] > _WORSE[results[result.id].status]:
                results[result.id] = result
        report = TestReport(lambda: results)
        all_loaded = not any(result.is_load_failure for result in results.values())
        return report, report.counts(complete=all_loaded and all(each.complete for each in found))


def _fit_to_keep(results: list[TestResult], redact: Callable[[str], str]) -> Iterator[TestResult]:
    """Bound each result and take the secrets out of it. It was written by the project's own code."""

    def safe(text: str, longest: int) -> str:
        # It is cut after redacting, so that no half of a secret is left.
        return redact(ESCAPE_SEQUENCE.sub("", text[: longest + 4000])).replace("\0", "")[:longest].strip()

    texts = {
        text: " ".join(text.replace("\0", "").splitlines())
        for each in results
        for text in (each.id, each.file)
    }
    names = dict(zip(texts, _redact_lines(list(texts.values()), redact), strict=True))
    messages: dict[tuple[TestStatus, str], str] = {}
    explained = dict.fromkeys(TestStatus, 0)
    for result in results:
        key = result.status, result.message
        frames: tuple[str, ...] = ()
        if result.message and key not in messages and explained[result.status] < _MOST_MESSAGES:
            explained[result.status] += 1
            messages[key] = safe(result.message, _MAX_MESSAGE)
        if result.frames and key in messages:
            frames = tuple(safe(frame, _MAX_ID) for frame in result.frames[-_MOST_FRAMES:])
        yield result._replace(
            id=_distinct(result.id, names[result.id]),
            file=names[result.file][:_MAX_ID],
            seconds=result.seconds if 0 <= result.seconds < 1e6 else 0,
            message=messages.get(key, ""),
            frames=frames,
        )


def _redact_lines(lines: list[str], redact: Callable[[str], str]) -> list[str]:
    """Redact many lines at the cost of one text, unless a secret's pattern runs across them."""
    together = redact("\n".join(lines)).split("\n")
    return together if len(together) == len(lines) else list(map(redact, lines))


def _distinct(original: str, shown: str) -> str:
    """Keep two ids apart that are alike once they have been cut or redacted."""
    if shown == original and len(shown) <= _MAX_ID:
        return shown
    return f"{shown[:_MAX_ID]} #{zlib.crc32(original.encode(errors='replace')) & 0xFFFF:04x}"
