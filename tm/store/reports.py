"""The test results of recorded runs.

Most of a report is the tests' ids, and they seldom change. So the list of ids is cut into pieces that are
each kept once, and a run keeps only the pieces' hashes, a status and a time for each test, and the messages.
"""

import hashlib
import json
import time
import zlib
from collections.abc import Iterable, Iterator

from tm.model.tests import TestReport, TestResult, TestStatus
from tm.store.state import Slot
from tm.store.store import Store

_IDS_IN_A_PIECE = 128
"""On average. A piece ends at an id whose checksum says so, which keeps a new test from shifting the rest."""
_FLAKY_FOR_SECONDS = 14 * 86400
_FLAKY_MESSAGES: Slot[list[int]] = Slot("flaky_messages", list)
_MOST_FLAKY_MESSAGES = 2000
_LETTERS = {TestStatus.PASSED: "p", TestStatus.FAILED: "f", TestStatus.SKIPPED: "s"}
_STATUSES = {letter: status for status, letter in _LETTERS.items()}


def keep(store: Store, report: TestReport) -> bytes:
    """Store a report's ids, and give the rest of it, which goes into its run's row."""
    results = sorted(report.results.values())
    hashes = []
    for piece in _pieces(results):
        data = json.dumps([(result.id, result.file) for result in piece]).encode()
        hashes.append(name := hashlib.sha256(data).hexdigest()[:16])
        if not store.db.value("SELECT 1 FROM test_ids WHERE hash = ?", name):
            store.db.insert("test_ids", hash=name, ids=zlib.compress(data))
    rest = {
        "pieces": hashes,
        "statuses": "".join(_LETTERS[result.status] for result in results),
        "milliseconds": [int(float(f"{result.seconds * 1000:.2g}")) for result in results],
        "details": {
            position: (result.message, result.frames, result.is_load_failure)
            for position, result in enumerate(results)
            if result.message or result.frames or result.is_load_failure
        },
    }
    return zlib.compress(json.dumps(rest, separators=(",", ":")).encode())


def _pieces(results: list[TestResult]) -> Iterator[list[TestResult]]:
    start = 0
    for end, result in enumerate(results, 1):
        if end == len(results) or zlib.crc32(result.id.encode(errors="replace")) % _IDS_IN_A_PIECE == 0:
            yield results[start:end]
            start = end


def of_run(store: Store, number: int) -> TestReport:
    def read() -> dict[str, TestResult]:
        stored = store.db.value("SELECT report FROM runs WHERE number = ?", number)
        if not stored:  # The run has been forgotten meanwhile.
            return {}
        rest = json.loads(zlib.decompress(stored))
        pieces = (store.db.value("SELECT ids FROM test_ids WHERE hash = ?", name) for name in rest["pieces"])
        ids = (pair for piece in pieces for pair in json.loads(zlib.decompress(piece)))
        results = [
            TestResult(id, _STATUSES[letter], milliseconds / 1000, file)
            for (id, file), letter, milliseconds in zip(
                ids, rest["statuses"], rest["milliseconds"], strict=True
            )
        ]
        for position, (message, frames, is_load_failure) in rest["details"].items():
            results[int(position)] = results[int(position)]._replace(
                message=message, frames=tuple(frames), is_load_failure=is_load_failure
            )
        return {result.id: result for result in results}

    return TestReport(read)


def forget_unused_ids(store: Store) -> None:
    with store.db.transaction():
        unused = {name for (name,) in store.db.rows("SELECT hash FROM test_ids")}
        for (number,) in store.db.rows("SELECT number FROM runs WHERE report IS NOT NULL"):
            stored = store.db.value("SELECT report FROM runs WHERE number = ?", number)
            unused -= set(json.loads(zlib.decompress(stored))["pieces"])
        for name in unused:
            store.db.rows("DELETE FROM test_ids WHERE hash = ?", name)


def mark_flaky(store: Store, ids: set[str], failures: Iterable[TestResult] = ()) -> None:
    """Note that these tests have given both results on the same content, and how they failed."""
    for id in ids:
        store.db.rows("INSERT OR REPLACE INTO flaky_tests VALUES (?, ?)", id, time.time())
    if seen := [_checksum(test) for test in failures if test.id in ids]:
        kept = dict.fromkeys([*seen, *_FLAKY_MESSAGES.get(store)])
        _FLAKY_MESSAGES.put(store, list(kept)[:_MOST_FLAKY_MESSAGES])


def trust_again(store: Store, ids: set[str]) -> None:
    for id in ids:
        store.db.rows("DELETE FROM flaky_tests WHERE id = ?", id)


def failing_as_by_chance(store: Store, tests: Iterable[TestResult]) -> set[str]:
    """Pick the flaky tests whose messages are not known to differ from those of chance failures."""
    known, messages = flaky(store), set(_FLAKY_MESSAGES.get(store))
    return {t.id for t in tests if t.id in known and (not messages or _checksum(t) in messages)}


def _checksum(test: TestResult) -> int:
    return zlib.crc32(test.gist.encode(errors="replace"))


def flaky(store: Store) -> frozenset[str]:
    """Give the tests that have lately done so. One that has been mended is trusted again after a while."""
    since = time.time() - _FLAKY_FOR_SECONDS
    return frozenset(id for (id,) in store.db.rows("SELECT id FROM flaky_tests WHERE time >= ?", since))
