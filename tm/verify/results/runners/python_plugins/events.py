"""What the plugins share: the job's facts, and writing the format of `event_files.py`.

The plugins run in the project's Python, which may be 3.7, and import nothing from tm.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

INSIDE_TESTS = "TM_INSIDE_TESTS"
_LONGEST_TEXT = 4000
_APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_NATIVE_FRAME = re.compile(r'^[ |]*File "(.+)", line (\d+)', re.MULTILINE)
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-f]{6,}")


class PythonJob:
    """The facts of the run that this process is part of."""

    folder = ""
    own_path = ""
    """PYTHONPATH as it would be without tm. `startup.py` sets both."""
    root = ""
    only: list[tuple[str, str, bool]]
    is_running_tests = False

    def load(self) -> None:
        with open(os.path.join(self.folder, "plugins", "run.json"), "rb") as file:
            run = json.load(file)
        self.root, self.only = os.path.realpath(run["root"]), run["only"]


JOB = PythonJob()


def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a fault in a recorder's method from reaching the runner. The report is then incomplete."""

    @functools.wraps(method)
    def call(self: Any, *args: Any, **options: Any) -> Any:
        try:
            return method(self, *args, **options)
        except Exception:
            self.events.is_whole = False
            return None

    vars(call)["__signature__"] = inspect.signature(method)  # pluggy 0.13 does not look through `wraps`.
    return call


@functools.lru_cache(maxsize=None)
def project_path(path: str) -> str | None:
    """Give an absolute path from the project's root, if it is the project's own and no dependency."""
    for spelling in (os.path.normpath(path), os.path.realpath(path)):
        if spelling.startswith(JOB.root + "/") and os.path.exists(spelling):
            relative = spelling[len(JOB.root) + 1 :]
            return None if "/site-packages/" in relative else relative
    return None


def frames_in(text: str) -> list[tuple[str, int]]:
    """Find the frames of a traceback that Python has printed."""
    return [(path, int(line)) for path, line in _NATIVE_FRAME.findall(text)]


def stable(id: str) -> str:
    """Take out of a test's parameters what differs from run to run."""
    id = id.replace(JOB.root + "/", "")
    return _ADDRESS.sub("", id) if " at 0x" in id else id


class Selection:
    """The tests that are wanted, in a run that need not run all."""

    def __init__(self) -> None:
        self.ids = {id for id, _, _ in JOB.only}
        self.files = {file or id.partition("::")[0] for id, file, _ in JOB.only}
        # What could not be loaded, or skipped itself, stands for all the tests in it. So do the files
        # that are loaded for a whole folder.
        self._whole = {file for id, file, unloaded in JOB.only if unloaded or id == file}
        self._folders = tuple(
            re.sub(r"(^|/)((conftest|__init__)\.py)?/$", r"\1", path + "/") for path in self._whole
        )

    def wants_all_of(self, file: str) -> bool:
        return file in self._whole or file.startswith(self._folders)

    def wants(self, id: str, file: str) -> bool:
        return id in self.ids or self.wants_all_of(file)


class EventWriter:
    """One start of the outermost runner. Until `leave`, any other runner is one that a test has started."""

    def __init__(self) -> None:
        JOB.load()
        self.is_whole = True
        self.has_started = False
        self.folder = os.getcwd()
        self._path = os.path.join(JOB.folder, "events", os.urandom(8).hex())
        self._process = os.getpid()
        # Tests replace such functions with mocks, and whole modules with a fake file system.
        self._open, self._append, self._close, self._getpid = os.open, os.write, os.close, os.getpid
        self._encode = json.JSONEncoder().encode
        self._before = {name: os.environ.get(name) for name in ("PYTHONPATH", INSIDE_TESTS)}
        JOB.is_running_tests = True
        hide_plugins()
        os.environ[INSIDE_TESTS] = "1"

    @staticmethod
    def is_nested() -> bool:
        return JOB.is_running_tests or bool(os.environ.get(INSIDE_TESTS))

    def leave(self) -> None:
        JOB.is_running_tests = False
        _set_variables(self._before)

    def start(self) -> None:
        self.has_started = True
        self._write('{"event":"start"}')

    def test(
        self,
        id: str,
        status: str,
        file: str,
        seconds: float = 0,
        message: str = "",
        frames: Iterable[tuple[str, int]] = (),
        is_load_failure: bool = False,
    ) -> None:
        encode = self._encode  # It is several times as fast for a string as for a dictionary.
        fields = (
            f'"id":{encode(_fit(id))},"status":"{status}","file":{encode(_fit(file))},"seconds":{seconds:.4f}'
        )
        if status != "passed":
            own = [(project_path(os.path.join(self.folder, path)), line) for path, line in frames]
            details = {
                "frames": [_fit(f"{path}:{line}") for path, line in own if path][-8:],
                "message": _fit(message.replace(JOB.root + "/", "")),
                "is_load_failure": is_load_failure,
            }
            fields += "," + encode(details)[1:-1]
        self._write(f'{{"event":"test",{fields}}}')

    def end(self, complete: bool) -> None:
        self._write(self._encode({"event": "end", "complete": complete and self.is_whole}))

    def _write(self, event: str) -> None:
        if self._getpid() != self._process:  # A test has forked.
            return
        try:
            # No descriptor stays open, since a test may count them or close them all.
            descriptor = self._open(self._path, _APPENDING, 0o644)
            try:
                self._append(descriptor, event.encode() + b"\n")
            finally:
                self._close(descriptor)
        except Exception:
            self.is_whole = False


def _fit(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        import zlib

        text = f"{text[:_LONGEST_TEXT]} {zlib.crc32(text.encode(errors='replace'))}"
    return text.encode(errors="backslashreplace").decode()


def hide_plugins() -> None:
    """Make PYTHONPATH what it would be without tm."""
    entries = os.environ.get("PYTHONPATH", "").split(":")
    others = [entry for entry in entries if entry.rstrip("/") != JOB.folder]
    is_as_at_startup = list(filter(None, others)) == list(filter(None, JOB.own_path.split(":")))
    _set_variables({"PYTHONPATH": (JOB.own_path if is_as_at_startup else ":".join(others)) or None})


def _set_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
