"""Notes which of the project's files a probe's tests ran.

Coverage tools and debuggers use `sys.settrace`, which is left to them. A profile function that is written in
Python would keep a test's locals alive, so before Python 3.12 the profiler in C is used.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import Any

from .events import JOB, project_path

_IS_FUNCTION = 1  # CO_OPTIMIZED, which the code of a module or a class lacks.
_SPARE_TOOL = 4
_MOST_SECONDS = 0.5
"""The profiler slows the tests, so those that begin after it has run for this long go without it."""
_MOST_THREADS = 50


class CallWatcher:
    """Call `start` and `stop` around the tests, and `write` at the end. None of them raises."""

    def __init__(self) -> None:
        self._called: set[str] = set()
        self._profilers: list[Any] = []
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._clock, self._started, self._seconds = time.perf_counter, 0.0, 0.0
        self._is_on = False
        self._has_seen_all = True

    def start(self) -> None:
        try:
            self._is_on = self._monitor() if self._monitoring else self._profile()
        except Exception:
            self._is_on = False
        self._has_seen_all &= self._is_on

    def stop(self) -> None:
        if not self._is_on:
            return
        self._is_on = False
        with contextlib.suppress(Exception):
            if self._monitoring:
                self._monitoring.set_events(_SPARE_TOOL, 0)
                self._monitoring.free_tool_id(_SPARE_TOOL)
                return
            self._seconds += self._clock() - self._started
            if self._threading._profile_hook == self._profile_thread:
                self._threading.setprofile(None)
            current: Any = sys.getprofile()
            if current is self._profilers[0]:
                current.disable()

    def _monitor(self) -> bool:
        monitoring, called = self._monitoring, self._called

        def note(code: Any, _offset: int) -> Any:
            if code.co_flags & _IS_FUNCTION:
                called.add(code.co_filename)
            return monitoring.DISABLE

        monitoring.use_tool_id(_SPARE_TOOL, "tm")
        monitoring.register_callback(_SPARE_TOOL, monitoring.events.PY_START, note)
        monitoring.set_events(_SPARE_TOOL, monitoring.events.PY_START)
        return True

    def _profile(self) -> bool:
        import threading

        self._threading: Any = threading
        if self._seconds > _MOST_SECONDS or sys.getprofile() or self._threading._profile_hook:
            return False
        threading.setprofile(self._profile_thread)
        self._started = self._clock()
        (self._profilers[0] if self._profilers else self._new_profiler()).enable(False, False)
        return True

    def _profile_thread(self, *_: object) -> None:
        sys.setprofile(None)
        if len(self._profilers) < _MOST_THREADS:
            with contextlib.suppress(Exception):
                self._new_profiler().enable(False, False)

    def _new_profiler(self) -> Any:
        # A test may put back what `sys.getprofile` gave it, which is then called.
        kind = type("Profiler", (__import__("_lsprof").Profiler,), {"__call__": lambda *_: None})
        profiler = kind()
        self._profilers.append(profiler)
        return profiler

    def write(self) -> None:
        with contextlib.suppress(Exception):
            codes = [entry.code for profiler in self._profilers for entry in profiler.getstats()]
            self._called |= {c.co_filename for c in codes if getattr(c, "co_flags", 0) & _IS_FUNCTION}
            files = _own(self._called)
            tests = {file for _, file, _ in JOB.only}
            if not self._has_seen_all or all(f in tests or f.endswith("conftest.py") for f in files):
                # Asking a lazy module for an attribute would load it.
                modules = [each for each in list(sys.modules.values()) if type(each) is type(sys)]
                files |= _own({vars(module).get("__file__") or "" for module in modules})
            folder = os.path.join(os.path.dirname(JOB.folder), "ran")
            os.makedirs(folder, exist_ok=True)
            with open(os.path.join(folder, os.urandom(8).hex()), "wb") as file:
                file.write(os.fsencode("\n".join(files)))


def _own(paths: set[str]) -> set[str]:
    found = (project_path(os.path.abspath(p)) for p in paths if p and "/site-packages/" not in p)
    return {path for path in found if path}
