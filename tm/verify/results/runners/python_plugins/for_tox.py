"""Carries the plugins through tox, which gives its commands an environment of their own."""

from __future__ import annotations

import functools
import subprocess
from typing import Any

from .events import JOB, EventWriter


def attach(_tox: object) -> None:
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(self: Any, *args: Any, **options: Any) -> None:
        env = options.get("env")
        path = env.get("PYTHONPATH", "") if isinstance(env, dict) else None
        if env and isinstance(path, str) and JOB.folder not in path and not EventWriter.is_nested():
            # The slash tells `startup.py` that this entry does not stand for an empty variable.
            options["env"] = {**env, "PYTHONPATH": ":".join(filter(None, [JOB.folder + "/", path]))}
        original(self, *args, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]
