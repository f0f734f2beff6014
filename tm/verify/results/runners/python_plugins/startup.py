"""Runs as every Python of a check starts, and loads a plugin once a test runner is imported.

It imports nothing new, and has no annotations, since even Python 2 must get through it.
"""

import os
import sys

PLUGINS = {"_pytest.config": "for_pytest", "unittest.suite": "for_unittest", "tox": "for_tox"}
LINTERS = (
    "black",
    "coverage",
    "flake8",
    "isort",
    "mypy",
    "pycodestyle",
    "pyflakes",
    "pylint",
    "pyright",
    "ruff",
)
SET_FOR_TESTS = ("TM_INSIDE_TESTS", "CTEST_INTERACTIVE_DEBUG_MODE", "DASHBOARD_TEST_FROM_CTEST")


class RunnerWatcher:
    """An import hook that finds nothing itself."""

    def __init__(self, folder, own_path):
        self.folder = folder
        self.own_path = own_path
        self.searching = set()

    def find_spec(self, name, path=None, target=None):
        if name in LINTERS:
            self.skip_if_needless(name)
        if name not in PLUGINS or name in self.searching:
            return None
        self.searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
            execute = spec.loader.exec_module

            def execute_and_attach(module):
                vars(spec.loader).pop("exec_module", None)
                execute(module)
                self.attach(name)

            spec.loader.exec_module = execute_and_attach
            return spec
        except Exception:
            return None
        finally:
            self.searching.discard(name)

    def skip_if_needless(self, name):
        """In a probe, end this process if it is that linter's own and `linters.sh` has no need of it."""
        rules = os.path.join(os.path.dirname(self.folder), "linters", "is-needless")
        try:
            importer = sys._getframe(2)
            while importer.f_code.co_filename.startswith("<frozen importlib"):
                importer = importer.f_back
            by = importer.f_globals["__name__"]
            is_program = (by, os.path.basename(sys.argv[0])) in (("runpy", "-m"), ("__main__", name))
            if not is_program or os.environ.get("TM_INSIDE_TESTS") or not os.path.exists(rules):
                return
            if os.spawnv(os.P_WAIT, "/bin/sh", ["sh", rules, name] + sys.argv[1:]) == 0:  # noqa: RUF005
                os._exit(0)
        except Exception:
            return

    def attach(self, name):
        try:
            if name == "unittest.suite":
                self.wait_for_a_suite(sys.modules[name].BaseTestSuite)
            else:
                self.plugin(PLUGINS[name]).attach(sys.modules[name])
        except Exception:
            return  # The run goes on unwatched.

    def wait_for_a_suite(self, base):
        """Many programs import unittest and run no test, so its plugin is not loaded until one does."""
        original = base.__call__

        def call(suite, *args, **options):
            plugin = None if os.environ.get("TM_INSIDE_TESTS") else self.plugin("for_unittest")
            if plugin:
                return plugin.run(original, suite, *args, **options)
            return original(suite, *args, **options)

        base.__call__ = call

    def plugin(self, name):
        try:
            job = self.load("events").JOB
            self.load("ran")
            job.folder, job.own_path = self.folder, self.own_path
            return self.load(name)
        except Exception:
            return None

    def load(self, plugin):
        name = "_tm_results." + plugin
        if name not in sys.modules:
            module = type(sys)(name)
            module.__package__ = "_tm_results"
            with open(os.path.join(self.folder, "plugins", plugin + ".py"), "rb") as file:
                exec(compile(file.read(), "<tm>", "exec"), vars(module))
            sys.modules[name] = module
        return sys.modules[name]


def without(folder, entries):
    return ":".join(entry for entry in entries if entry.rstrip("/") != folder)


def watch(folder):
    """Watch for runners, unless a test has started this Python. Both ways in may call this."""
    if sys.version_info < (3, 7) or any(os.environ.get(name) for name in SET_FOR_TESTS):
        return None
    for finder in sys.meta_path:
        if type(finder).__name__ == "RunnerWatcher":
            return finder
    watcher = RunnerWatcher(folder, without(folder, os.environ.get("PYTHONPATH", "").split(":")))
    sys.meta_path.insert(0, watcher)
    for name in PLUGINS:
        if name in sys.modules:
            watcher.attach(name)
    return watcher


def start(folder, stands_for_empty):
    """Make the path what it would be without tm, watch for runners, and run the real sitecustomize."""
    entries = os.environ.get("PYTHONPATH", "").split(":")
    position = sys.path.index(folder) if folder in sys.path else 0
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    sys.path_importer_cache.pop(folder, None)
    if stands_for_empty and folder in entries and len(entries) > 1:
        # `PYTHONPATH=src:$PYTHONPATH` would have left an empty entry, which means the current folder.
        entries[entries.index(folder)] = ""
        if os.getcwd() not in sys.path[:position]:
            sys.path.insert(position, os.getcwd())
    watcher = watch(folder)
    if watcher:
        watcher.own_path = without(folder, entries)
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")  # If there is none, `site` expects the ImportError.
