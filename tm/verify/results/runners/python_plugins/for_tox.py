"""Carries the plugins through tox, which gives its commands an environment of their own."""

from __future__ import annotations

import functools
import os
import subprocess
from typing import Any

from .events import JOB, EventWriter, hide_plugins


def attach(_tox: object) -> None:
    if EventWriter.is_nested():
        return
    hide_plugins()
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(self: Any, *args: Any, **options: Any) -> None:
        env = os.environ if options.get("env") is None else options["env"]
        if len(args) <= 1 and not EventWriter.is_nested():
            # The slash tells `startup.py` that this entry does not stand for an empty variable.
            entries = [JOB.folder + "/", os.fsdecode(env.get("PYTHONPATH", ""))]
            options["env"] = {**env, "PYTHONPATH": ":".join(filter(None, entries))}
        original(self, *args, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]
