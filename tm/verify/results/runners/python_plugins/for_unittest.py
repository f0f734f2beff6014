"""The plugin for unittest, and for Django and the other runners that are built on it.

It listens to the result object of the outermost suite, to which Django's parallel workers report too.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from .events import JOB, EventWriter, Selection, frames_in, guarded, project_path, stable
from .ran import CallWatcher

_FIXTURE = re.compile(r"(setUp|tearDown)(?:Class|Module) \((.+)\)$")
_RANK = {"": 0, "skipped": 1, "passed": 2, "failed": 3}


def run(original: Any, suite: Any, *args: Any, **options: Any) -> Any:
    """Run a suite, and record its results if it is the outermost."""
    if not args or EventWriter.is_nested() or _is_inside_a_test():
        return original(suite, *args, **options)
    try:
        recorder = UnittestRecorder(args[0])
    except Exception:
        return original(suite, *args, **options)
    recorder.begin(suite)
    returned = False
    try:
        result = original(suite, *args, **options)
        returned = True
        return result
    finally:
        recorder.finish(returned)


def _is_inside_a_test() -> bool:
    """Tell a suite that a test runs, also under a runner that tm does not know."""
    return any(
        frame.f_globals.get("__name__") == "unittest.case"
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


class _Named(NamedTuple):
    id: str
    file: str
    owner: str = ""
    """The class, as unittest names it when its fixture fails."""
    is_module: bool = False
    """It stands for a module that could not be imported, or that skipped itself."""


def _name(test: Any) -> _Named:
    """Name a test as unittest does, with its module's whole path from the project's root."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        file = _module_file(test._testMethodName, str(getattr(test, "_exception", "")))
        return _Named(file, file, is_module=True)
    id, module = stable(test.id()), kind.__module__
    path = getattr(sys.modules.get(module), "__file__", None)
    if hasattr(test, "_dt_test"):
        path, module = test._dt_test.filename, test._dt_test.globs.get("__name__", "")
    file, dotted = _place(path, module)
    if (id + ".").startswith(module + "."):
        id = dotted + id[len(module) :]
    return _Named(id, file, f"{kind.__module__}.{kind.__qualname__}")


@functools.lru_cache(maxsize=None)
def _place(path: str | None, module: str) -> tuple[str, str]:
    """Give a module's file, and its name from the project's root."""
    file = project_path(os.path.abspath(path)) if path else None
    if file and file.endswith(".py"):
        return file, re.sub(r"(/__init__)?\.py$", "", file).replace("/", ".")
    return file or module, module


def _module_file(name: str, error: str) -> str:
    endings = [name.replace(".", "/") + ending for ending in (".py", "/__init__.py")]
    paths = [path for path, _ in frames_in(error) if path.endswith(tuple("/" + each for each in endings))]
    paths += [os.path.join(folder, ending) for folder in sys.path for ending in endings]
    files = [project_path(os.path.abspath(path)) for path in paths]
    return next((file for file in files if file), name)


def _members(suite: Any) -> list[Any] | None:
    """Give a suite's own list. Iterating could use up a suite that loads its tests lazily."""
    members = getattr(suite, "subsuites", getattr(suite, "_tests", None))
    return members if isinstance(members, list) else None


def _tests_in(suite: Any) -> Iterator[Any]:
    for member in _members(suite) or ():
        if _members(member) is not None:
            yield from _tests_in(member)
        elif hasattr(member, "id"):
            yield member


def _select(suite: Any, selection: Selection) -> bool:
    """Take the unwanted tests out, and say whether any is left."""
    members = _members(suite)
    if members is not None:
        members[:] = [member for member in members if _select(member, selection)]
        return bool(members)
    if not hasattr(suite, "id"):
        return True
    named = _name(suite)
    if named.is_module:  # It may be the package that holds a wanted file.
        return any(file.startswith(re.sub(r"__init__\.py$", "", named.file)) for file in selection.files)
    return selection.wants(named.id, named.file)


class _Outcome:
    """What is known so far of the test that is running."""

    def __init__(self, named: _Named, started: float) -> None:
        self.named, self.started = named, started
        self.status = self.message = ""
        self.frames: list[tuple[str, int]] = []
        self.seconds: float | None = None


class UnittestRecorder:
    def __init__(self, result: Any) -> None:
        self._result = result
        self._replaced = vars(result).copy()
        self._clock = time.perf_counter
        self._planned: list[_Named] = []
        self._names: dict[tuple[type, str], _Named] = {}
        self._seen: Counter[str] = Counter()
        self._current: _Outcome | None = None
        self._last: _Named | None = None
        self._listeners: dict[str, Any] = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": lambda test: self._note(test, "passed"),
            "addFailure": self._fail,
            "addError": self._fail,
            "addSubTest": self._subtest,
            "addSkip": lambda test, reason: self._note(test, "skipped", str(reason)),
            "addExpectedFailure": lambda test, *_: self._note(test, "skipped", "expected to fail"),
            "addUnexpectedSuccess": lambda test, *_: self._fail(test, None),
            "addDuration": self._time,
        }
        self.events = EventWriter()
        self._calls = CallWatcher() if JOB.only else None

    @guarded
    def begin(self, suite: Any) -> None:
        if JOB.only:
            selection = Selection()
            selection.ids |= {re.sub(r" \(\d+\)$", "", id) for id in selection.ids}
            self._result.failfast = suite.failfast = False
            if not _select(suite, selection):
                self._result.testsRun += (
                    1  # Otherwise unittest fails, and the rest of the command is not run.
                )
        # The tests are named now, since one of them may change the current folder or unload a module.
        self._planned = [self._name(test) for test in _tests_in(suite)]
        for name in self._listeners:
            if hasattr(self._result, name):
                setattr(self._result, name, functools.partial(self._relay, name, getattr(self._result, name)))
        self.events.start()
        if self._calls:
            self._calls.start()

    @guarded
    def finish(self, returned: bool) -> None:
        self.events.leave()
        if self._calls:
            self._calls.stop()
            self._calls.write()
        for name in self._listeners:
            vars(self._result).pop(name, None)
            if name in self._replaced:
                setattr(self._result, name, self._replaced[name])
        if self.events.has_started:
            self.events.end(returned and all(named.id in self._seen for named in self._planned))

    def _relay(self, name: str, method: Any, *args: Any, **options: Any) -> Any:
        returned = method(*args, **options)
        try:
            self._listeners[name](*args, *options.values())
        except Exception:
            self.events.is_whole = False
        return returned

    def _name(self, test: Any) -> _Named:
        key = type(test), test.id()
        if key not in self._names:
            self._names[key] = _name(test)
        return self._names[key]

    def _numbered(self, named: _Named) -> _Named:
        """Tell apart the tests that a suite has made under one name."""
        self._seen[named.id] += 1
        count = self._seen[named.id]
        return named._replace(id=f"{named.id} ({count})") if count > 1 else named

    def _start(self, test: Any) -> None:
        self._last = self._numbered(self._name(test))
        self._current = _Outcome(self._last, self._clock())
        if self._calls:  # This lets it give up once it has cost enough.
            self._calls.stop()
            self._calls.start()

    def _time(self, _test: Any, seconds: float) -> None:
        if self._current:
            self._current.seconds = seconds

    def _stop(self, _test: Any) -> None:
        outcome, self._current = self._current, None
        if outcome and outcome.status:
            seconds = self._clock() - outcome.started if outcome.seconds is None else outcome.seconds
            self._write(outcome.named, outcome.status, seconds, outcome.message, outcome.frames)
        elif outcome:  # It was interrupted.
            self.events.is_whole = False

    def _write(self, named: _Named, status: str, seconds: float, message: str, frames: Any) -> None:
        unloaded = named.is_module and status == "failed"
        self.events.test(named.id, status, named.file, seconds, message, frames, unloaded)

    def _subtest(self, test: Any, _subtest: Any, error: Any) -> None:
        if error:
            self._fail(test, error)
        else:
            self._note(test, "passed")

    def _fail(self, test: Any, error: Any) -> None:
        if self._result.wasSuccessful():  # The project's own result class has excused it.
            self._note(test, "skipped", "its failure is excused")
        elif error is None:
            self._note(test, "failed", "It is expected to fail, and it passed.")
        else:
            self._note(test, "failed", *_explain(error))

    def _note(self, test: Any, status: str, message: str = "", frames: Any = ()) -> None:
        outcome = self._current
        fixture = None if hasattr(test, "_testMethodName") else _FIXTURE.match(test.id())
        if fixture:
            self._note_fixture(fixture, status, message, frames)
        elif not outcome:  # Python 3.12.1 does not start a test that is skipped.
            self._write(self._numbered(self._name(test)), status, 0, message, frames)
        elif _RANK[status] > _RANK[outcome.status] or (
            outcome.status == "passed" and status == "skipped" and not hasattr(test, "test_case")
        ):
            outcome.status, outcome.message, outcome.frames = status, message, frames

    def _note_fixture(self, fixture: re.Match[str], status: str, message: str, frames: Any) -> None:
        """Give a class's or module's fixture's result to its tests, as pytest does."""
        owned = [each for each in self._planned if fixture[2] in (each.owner, each.owner.rpartition(".")[0])]
        if fixture[1] == "setUp":
            affected = [self._numbered(named) for named in owned if named.id not in self._seen]
        else:
            affected = [self._last] if self._last else []
        for named in affected or owned or [_Named(fixture[0], fixture[2])]:
            self._write(named, status, 0, message, frames)


def _explain(error: Any) -> tuple[str, list[tuple[str, int]]]:
    """Give the message and the frames of what `sys.exc_info` gave."""
    if not isinstance(error, tuple):
        return str(error), []
    kind, value, trace = error
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
    text = "".join(traceback.format_exception_only(kind, value)).strip()
    if text.startswith(
        ("ImportError: Failed to import test module", "ImportError: Failed to call load_tests")
    ):
        causes = re.findall(r"(?m)^[\w.]+(?::.*)?$", text)
        return causes[-1], frames_in(text)
    return text, frames
