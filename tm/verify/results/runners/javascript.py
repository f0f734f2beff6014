"""node:test, Jest, Vitest, Mocha, AVA and Playwright, through a file that every Node process loads first.

The preload sees which runner its process is, and listens beside the user's reporters. A test's id is its
file, its suites and its name, joined by ` > `. Selection is by file, since a test may rely on those before it.
"""

import json
from importlib.resources import files

from tm.verify.results.event_files import read_event_files
from tm.verify.results.watching import Findings, ResultReader, Watch

_PLUGINS = files(__package__) / "javascript_plugins"


class JavaScriptReader(ResultReader):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        paths = {
            plugin.name: watch.write(f"javascript/{plugin.name}", plugin.read_text(encoding="utf-8"))
            for plugin in _PLUGINS.iterdir()
        }
        option = f"--require {json.dumps(str(paths['preload.cjs']), ensure_ascii=False)}"
        run = {"root": str(watch.copy_in_job), "option": option, "only": sorted({t.file for t in watch.only})}
        watch.write("javascript/run.json", json.dumps(run))
        watch.env["NODE_OPTIONS"] = f"{watch.env.get('NODE_OPTIONS', '')} {option}".lstrip()

    def finish(self) -> Findings:
        return read_event_files(self.watch, "javascript/events")


READER = JavaScriptReader
