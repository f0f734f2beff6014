"""A report is written by the project's own code, so whatever it holds is bounded and redacted."""

import json
import os

import psutil
import pytest

from tm.model import tests as model
from tm.model.settings import Settings
from tm.secrets.redaction import Redactor
from tm.verify.results import collector as collector_module
from tm.verify.results import event_files
from tm.verify.results.collector import Collector
from tm.verify.results.watching import MAX_FILE_BYTES, Findings, ResultReader
from tm_sandbox.protocol import Places

SECRET = "correct-horse-battery-9"
TWO_LINES = "first-half\nsecond-half"


class Reporting:
    """A run whose reports the test writes, in the place of a Python runner."""

    def __init__(self, scratch, only=()):
        self.env = {}
        places = Places(copy=scratch / "copy", home=scratch / "home", tmp=scratch)
        self.collector = Collector(Settings(command="true"), scratch, places, self.env, only)
        self.folder = next(scratch.glob("home/.tm-*/python/events"), None)

    def write(self, name, *tests):
        events = [{"event": "start"}, *({"event": "test", **test} for test in tests), {"event": "end"}]
        (self.folder / name).write_text("".join(json.dumps(event) + "\n" for event in events))
        return self.folder / name

    def finish(self):
        found = self.collector.finish(Redactor([SECRET, TWO_LINES]))
        return found and (found[0].results, found[1].complete)


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch/home").mkdir(parents=True)
    return tmp_path / "scratch"


@pytest.fixture
def run(scratch):
    made = Reporting(scratch)
    made.write("a", {"id": "good", "status": "passed"})
    return made


def test_a_test_that_is_reported_twice_has_its_worse_result(run):
    run.write("b", {"id": "good", "status": "skipped"}, {"id": "both", "status": "failed"})
    run.write("c", {"id": "both", "status": "passed"})
    results, complete = run.finish()
    assert {id: each.status for id, each in results.items()} == {"good": "passed", "both": "failed"}
    assert complete


def test_links_and_other_odd_files_are_not_read(run, tmp_path):
    outside = run.write("b", {"id": "outside"}).rename(tmp_path / "outside")
    (run.folder / "link").symlink_to(outside)
    os.mkfifo(run.folder / "pipe")
    (run.folder / "folder").mkdir()
    os.truncate(run.write("huge", {"id": "huge"}), MAX_FILE_BYTES + 1)
    descriptors = psutil.Process().num_fds()
    results, complete = run.finish()
    assert (list(results), complete) == (["good"], False)
    assert psutil.Process().num_fds() <= descriptors


@pytest.mark.parametrize("level", range(4))
def test_a_link_in_the_place_of_any_folder_is_not_followed(run, tmp_path, level):
    folder = [run.folder, *run.folder.parents][level]
    folder.symlink_to(folder.rename(tmp_path / "outside"))
    assert run.finish() is None


@pytest.mark.parametrize("is_link", [True, False])
def test_nothing_is_watched_if_setup_took_the_home_away(scratch, tmp_path, is_link):
    outside = (scratch / "home").rename(tmp_path / "outside")
    if is_link:
        (scratch / "home").symlink_to(outside)
    run = Reporting(scratch)
    assert (run.env, run.finish(), os.listdir(outside)) == ({}, None, [])


@pytest.mark.parametrize(
    "line",
    [
        b"\xff\xfe",
        b"[]",
        b'{"event": "test", "id": "cut',
        b'{"event": "test", "id": 1}',
        b'{"event": "test", "id": "\\ud800"}',
        b'{"event": "test", "id": "\xff"}',
        b'{"event": "test", "id": "x", "status": "great"}',
        b'{"event": "test", "id": "x", "seconds": 1e999}',
        pytest.param(b'{"event": "start", "more": ' + b"[" * 60_000, id="deep"),
        pytest.param(b'{"event": "test", "id": "' + b"x" * 1_000_000 + b'"}', id="long"),
    ],
)
def test_a_malformed_line_costs_only_itself(run, line):
    path = run.write("b", {"id": "after", "status": "passed"})
    path.write_bytes(line + b"\n" + path.read_bytes())
    results, complete = run.finish()
    assert (list(results), complete) == (["good", "after"], False)


def test_reading_gives_up_on_a_file_of_nothing_but_bad_lines(run):
    path = run.write("b", {"id": "after"})
    path.write_bytes(b"\n" * 5_000_000 + path.read_bytes())
    results, complete = run.finish()
    assert (list(results), complete) == (["good"], False)


@pytest.mark.parametrize(("limit", "value"), [("MAX_TESTS", 50), ("MAX_FILE_BYTES", 5000), ("_MAX_FILES", 5)])
def test_the_limits_hold_for_all_files_together(run, monkeypatch, limit, value):
    monkeypatch.setattr(event_files, limit, value)
    for file in range(100):
        run.write(f"b{file}", *({"id": f"{file} {number}"} for number in range(10)))
    results, complete = run.finish()
    assert 10 < len(results) < 200
    assert not complete


def test_long_texts_are_cut_and_their_tests_stay_apart(run):
    test = {"file": "f" * 9000, "frames": ["p" * 900] * 20, "seconds": -1}
    run.write("b", *({"id": f"{'x' * 900}{n}", "message": f"{n}{'m' * 9000}", **test} for n in range(600)))
    results, _ = run.finish()
    assert len(results) == 601
    assert sum(bool(each.message) for each in results.values()) == 500
    for each in results.values():
        assert max(map(len, (each.id, each.file, each.message, *each.frames))) <= 600
        assert len(each.frames) <= 8
        assert each.seconds == 0


def test_no_part_of_a_result_keeps_a_secret(run):
    texts = [
        SECRET,
        TWO_LINES,
        "ghp_" + "a1" * 18,
        SECRET.replace("-", "-\0"),
        SECRET.replace("-", "-\x1b[0m"),
        *("x " * (length // 2) + SECRET for length in (485, 585)),
    ]
    run.write("b", *({"id": text, "file": text, "message": text, "frames": [text]} for text in texts))
    results, _ = run.finish()
    assert len(results) == len(texts) + 1
    for part in ("correct", "horse", "-half", "ghp_"):
        assert part not in repr(results)


def test_all_tests_run_if_a_wanted_one_has_an_id_that_tm_has_altered(run, scratch):
    run.write("b", {"id": f"test[{SECRET}]"})
    results, _ = run.finish()
    for name, only in {"plain": [results["good"]], "altered": list(results.values())}.items():
        (scratch / name / "home").mkdir(parents=True)
        asked = json.loads((Reporting(scratch / name, only).folder / "../plugins/run.json").read_text())
        assert bool(asked["only"]) == (name == "plain")


@pytest.mark.parametrize("method", ["read_line", "finish"])
def test_a_reader_that_fails_costs_only_its_own_results(scratch, monkeypatch, method):
    class Working(ResultReader):
        clues = (b"ok",)

        def finish(self):
            return Findings(
                started=True, results=[model.TestResult(type(self).__name__, model.TestStatus.PASSED)]
            )

    thrown = type("Thrown", (Working,), {method: lambda *_: int("unexpected")})
    monkeypatch.setattr(collector_module, "_reader_classes", lambda: [thrown, Working])
    run = Reporting(scratch)
    run.collector.add_output(b"ok\n")
    results, complete = run.finish()
    assert (list(results), complete) == (["Working"], False)
