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
from tm.verify.results.runners.copy_files import list_folder, near_the_root, read_text, walk
from tm.verify.results.runners.wrappers import stand_in_for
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
        if self._may_replace_options():
            watch.write("node/option", f"{option}\n")
            run["standIn"] = str(stand_in_for(watch, "node", "node", "node.sh") or "")
        watch.write("javascript/run.json", json.dumps(run))
        watch.env["NODE_OPTIONS"] = f"{watch.env.get('NODE_OPTIONS', '')} {option}".lstrip()

    def _may_replace_options(self) -> bool:
        """Tell whether a script of the project, or of one of its packages, sets NODE_OPTIONS."""
        watch = self.watch
        texts = [watch.scripts]
        if "package.json" in list_folder(watch, "").files:
            packages = (each.path for each in walk(watch, near_the_root) if "package.json" in each.files)
            texts += (read_text(watch, f"copy/{path}/package.json") for path in packages if path)
        return any("NODE_OPTIONS" in text for text in texts)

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
