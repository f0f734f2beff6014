"""node:test, Jest, Vitest, Mocha, AVA and Playwright, through a file that every Node process loads first.

The preload sees which runner its process is, and listens beside the user's reporters. A test's id is its
file, its suites and its name, joined by ` > `. Whole files are selected, since a test may rely on those
before it.
"""

import json
import re
from contextlib import suppress
from importlib.resources import files

from tm.verify.results.event_files import read_event_files
from tm.verify.results.watching import Findings, ResultReader, Watch

_PLUGINS = files(__package__) / "javascript_plugins"
_PERMISSION_MODEL = re.compile(rb"--(?:experimental-)?permission(?![\w-])")


class JavaScriptReader(ResultReader):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        if self._restricts_reading():
            return
        paths = {
            plugin.name: watch.write(f"javascript/{plugin.name}", plugin.read_text(encoding="utf-8"))
            for plugin in _PLUGINS.iterdir()
        }
        option = f"--require {json.dumps(str(paths['preload.cjs']), ensure_ascii=False)}"
        run = {"root": str(watch.copy_in_job), "option": option, "only": sorted({t.file for t in watch.only})}
        watch.write("javascript/run.json", json.dumps(run))
        watch.env["NODE_OPTIONS"] = f"{watch.env.get('NODE_OPTIONS', '')} {option}".lstrip()

    def _restricts_reading(self) -> bool:
        """Tell whether the check uses Node's permission model, under which the preload would end it."""
        texts = [
            f"{self.watch.settings.command} {self.watch.env.get('NODE_OPTIONS')}".encode(errors="replace")
        ]
        for name in ("package.json", "Makefile"):
            with suppress(OSError), self.watch.open(f"copy/{name}") as file:
                texts.append(file.read())
        return any(map(_PERMISSION_MODEL.search, texts))

    def finish(self) -> Findings:
        return read_event_files(self.watch, "javascript/events")


READER = JavaScriptReader
