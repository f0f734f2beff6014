"""The pytest plugin. Under xdist it records in the controller, and is in the workers only to select."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Generator
from typing import Any

from pluggy import HookimplMarker

from .events import JOB, EventWriter, Selection, frames_in, guarded, project_path, stable
from .ran import CallWatcher

hook = HookimplMarker("pytest")
_ALL_PASSED, _SOME_FAILED, _NONE_COLLECTED = 0, 1, 5
_OPTIONS_THAT_RUN_NO_TEST = (
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "setuponly",
    "setupplan",
    "cacheshow",
)
_IN_WORKER = """
namespace = {{}}
with open({folder!r} + "/plugins/startup.py", "rb") as file:
    exec(compile(file.read(), "<tm>", "exec"), namespace)
namespace["RunnerWatcher"]({folder!r}, "").plugin("for_pytest").attach_to_worker()
"""


def attach(config_module: Any) -> None:
    _register_with_each_config(config_module, lambda: None if EventWriter.is_nested() else PytestStarter())


def attach_to_worker() -> None:
    import _pytest.config

    JOB.load()
    unused = [_selector()]  # Any later config is that of a pytest which a test has started.
    _register_with_each_config(_pytest.config, lambda: unused.pop() if unused else None)


def _register_with_each_config(config_module: Any, make_plugin: Any) -> None:
    original = config_module.get_config

    @functools.wraps(original)
    def get_config(*args: Any, **options: Any) -> Any:
        config = original(*args, **options)
        plugin = make_plugin()
        if plugin:
            config.pluginmanager.register(plugin, "tm")
        return config

    config_module.get_config = get_config


def _root_of(config: Any) -> str:
    return str(getattr(config, "rootpath", None) or config.rootdir)


def _identify(root: str, node_id: str) -> tuple[str, str]:
    """Give a test's id and file from the project's root. pytest gives them from its own."""
    path, separator, rest = node_id.partition("::")
    file = _file(root, path)
    return stable(file + separator + rest) or ".", file


@functools.lru_cache(maxsize=None)
def _file(root: str, path: str) -> str:
    return project_path(os.path.join(root, path)) or path


class PytestStarter:
    """Begins to record before the first of the project's code is imported."""

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        try:
            recorder = PytestRecorder(early_config)
        except Exception:
            yield
            return
        outcome = yield
        if outcome.excinfo:
            recorder.note_broken_conftest(outcome.excinfo[1])
            recorder.events.leave()


class PytestRecorder:
    def __init__(self, config: Any) -> None:
        self.events = EventWriter()
        self._root = _root_of(config)
        self._running: dict[tuple[str, int], list[Any]] = {}
        self._finished = 0
        config.add_cleanup(self.events.leave)
        config.pluginmanager.register(self, "tm-recorder")
        if JOB.only:
            config.pluginmanager.register(_selector(), "tm-selector")
            _turn_off_coverage(config)

    @guarded
    def note_broken_conftest(self, error: Any) -> None:
        if type(error).__name__ != "ConftestImportFailure":
            return
        import traceback

        cause = getattr(error, "cause", None) or error.excinfo[1]
        text = "".join(traceback.format_exception(type(cause), cause, cause.__traceback__))
        file = project_path(str(error.path)) or str(error.path)
        self.events.start()
        self.events.test(file, "failed", file, 0, f"{type(cause).__name__}: {cause}", frames_in(text), True)
        self.events.end(complete=False)

    @hook(tryfirst=True)
    @guarded
    def pytest_sessionstart(self, session: Any) -> None:
        if not any(getattr(session.config.option, name, None) for name in _OPTIONS_THAT_RUN_NO_TEST):
            self.events.start()

    @guarded
    def pytest_collectreport(self, report: Any) -> None:
        if self.events.has_started and not report.passed:
            # If xdist's workers collect different tests, it blames whichever of them came last.
            id, file = _identify(self._root, re.sub(r"^gw\d+$", "", report.nodeid))
            message, frames = _explain_failure(report) if report.failed else (_skip_reason(report), [])
            self.events.test(id, report.outcome, file, 0, message, frames, report.failed)

    @guarded
    def pytest_runtest_logreport(self, report: Any) -> None:
        key = report.nodeid, id(getattr(report, "node", None))
        if report.outcome not in ("passed", "failed", "skipped"):  # A plugin will try the test again.
            self._running.pop(key, None)
        elif self.events.has_started:
            self._running.setdefault(key, []).append(report)
            if report.when not in ("setup", "call"):  # It is teardown, or a worker has crashed.
                self._conclude(self._running.pop(key))

    def _conclude(self, reports: list[Any]) -> None:
        own, failed, skipped = [], [], []
        for report in reports:
            if report.outcome == "failed":
                failed.append(report)
            if type(report).__name__ not in ("SubtestReport", "SubTestReport"):
                own.append(report)
                if report.outcome == "skipped" or hasattr(report, "wasxfail"):
                    skipped.append(report)
        if failed:
            status, (message, frames) = "failed", _explain_failure(failed[0])
        elif skipped:
            status, message, frames = "skipped", _skip_reason(skipped[0]), []
        elif any(report.when == "call" for report in own):
            status, message, frames = "passed", "", []
        else:
            return
        id, file = _identify(self._root, reports[0].nodeid)
        self._finished += 1
        self.events.test(id, status, file, sum(report.duration for report in own), message, frames)

    @hook(tryfirst=True)
    @guarded
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if self.events.has_started:
            for reports in self._running.values():
                if any(report.failed for report in reports):
                    self._conclude(reports)
            ended = exitstatus in (_ALL_PASSED, _SOME_FAILED, _NONE_COLLECTED)
            self.events.end(ended and self._finished >= session.testscollected)


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}" if report.wasxfail else "expected to fail"
    reason = report.longrepr[2] if isinstance(report.longrepr, (tuple, list)) else report.longrepr
    return re.sub(r"^Skipped:? ?", "", str(reason or ""))


def _explain_failure(report: Any) -> tuple[str, list[tuple[str, int]]]:
    """Give the message and the frames, from whichever form `--tb` and the kind of test have left them in."""
    failure = report.longrepr
    crash = getattr(failure, "reprcrash", None)
    if crash:
        frames: list[tuple[str, int]] = []
        for entry in failure.reprtraceback.reprentries:
            place = getattr(entry, "reprfileloc", None)
            frames += [(str(place.path), place.lineno)] if place else frames_in("\n".join(entry.lines))
        if not re.match(r"(Syntax|Indentation|Tab)Error|\s*File ", crash.message):
            return crash.message, frames or [(str(crash.path), crash.lineno)]
    text = str(failure)
    places = re.findall(r"(?m)^([^\s:]+):(\d+)(?:: |$)", text)
    marked = re.findall(r"(?m)^E +(\S.*)", text)
    frames = [(path, int(line)) for path, line in places] + frames_in("\n".join(marked))
    errors = [line for line in marked if re.match(r"[\w.]+(Error|Exception)\b", line)]
    doctest = re.search(r"(?ms)^(Expected|UNEXPECTED EXCEPTION).*", text)
    return (errors[-1] if errors else "\n".join(marked) or (doctest[0] if doctest else text)), frames


def _turn_off_coverage(early_config: Any) -> None:
    """Do as pytest-cov's --no-cov does."""
    early_config.known_args_namespace.no_cov = True


def _selector() -> PytestSelector:
    """Make the selector for this pytest. One of its hooks has had an argument renamed."""
    from _pytest import hookspec

    is_new = "collection_path" in hookspec.pytest_ignore_collect.__code__.co_varnames
    return PytestSelector() if is_new else SelectorBeforePytest7()


class PytestSelector:
    """Runs only the wanted tests, and all of those."""

    def __init__(self) -> None:
        self._selection = Selection()
        # xdist adds a test's group to its id.
        self._selection.ids |= {id.rpartition("@")[0] for id in self._selection.ids}
        self._failed = False
        self._calls = CallWatcher()
        files = self._selection.files
        self._can_ignore = all(os.path.exists(os.path.join(JOB.root, file)) for file in files)
        self._on_the_way = {file[: slash.start()] for file in files for slash in re.finditer("/|$", file)}
        self._names = "\n".join({id.partition("::")[2].partition("[")[0] for id in self._selection.ids})

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        """Only in xdist's workers is the selector there early enough for this."""
        _turn_off_coverage(early_config)
        yield

    @hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    @hook(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if node.gateway.spec.popen:
            node.gateway.remote_exec(_IN_WORKER.format(folder=JOB.folder)).waitclose()

    @hook(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        """Leave other files and folders unread, which is most of the time that a few tests take."""
        path = project_path(str(collection_path))
        if not path or not self._can_ignore or path in self._on_the_way or path.endswith("__init__.py"):
            return None
        return (
            None if self._selection.wants_all_of(path) or self._selection.wants_all_of(f"{path}/") else True
        )

    @hook(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        """Leave out other test functions before they are multiplied by their parameters."""
        if type(obj) is not type(_selector) or not name.startswith("test") or name in self._names:
            return None
        _, file = _identify(_root_of(collector.config), collector.nodeid)
        return None if self._selection.wants_all_of(file) else []

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        self._calls.start()
        yield
        self._calls.stop()

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        """Leave other files unimported even where the command names them."""
        if any(kind.__name__ == "File" for kind in type(collector).__mro__):
            _, file = _identify(_root_of(collector.config), collector.nodeid)
            is_package = file.endswith("__init__.py")
            if not (is_package or file in self._selection.files or self._selection.wants_all_of(file)):
                collector.collect = list
        yield

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        root = _root_of(config)
        named = [(item, *_identify(root, item.nodeid)) for item in items]
        items[:] = [item for item, id, file in named if self._selection.wants(id, file)]

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failed = self._failed or report.failed

    pytest_collectreport = pytest_runtest_logreport

    @hook(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        """Let the rest of the command run, though no test was selected here or coverage is too low."""
        if not session.config.pluginmanager.hasplugin("dsession"):  # Then the tests ran in xdist's workers.
            self._calls.write()
        if session.exitstatus in (_SOME_FAILED, _NONE_COLLECTED) and not self._failed:
            session.exitstatus = _ALL_PASSED


class SelectorBeforePytest7(PytestSelector):
    @hook(tryfirst=True)
    def pytest_ignore_collect(self, path: Any) -> bool | None:
        return super().pytest_ignore_collect(path)
