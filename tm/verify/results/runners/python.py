"""pytest, unittest and Django, which report through the plugins in `python_plugins/`.

There are two ways in. `world/python_sites.py` reaches the installations that exist before the command
starts. A `sitecustomize` module on PYTHONPATH reaches the rest, such as an environment that `uv run` makes
or that an image holds. PYTEST_PLUGINS would fail the run wherever pytest could not import the plugin.
"""

import json
from importlib.resources import files

from tm.verify.results.event_files import read_event_files
from tm.verify.results.watching import Findings, ResultReader, Watch
from tm.verify.world import python_sites

_PLUGINS = files(__package__) / "python_plugins"


class PythonReader(ResultReader):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        for name in ("events.py", "ran.py", "for_pytest.py", "for_unittest.py", "for_tox.py", "startup.py"):
            watch.write(f"python/plugins/{name}", (_PLUGINS / name).read_text(encoding="utf-8"))
        only = [(test.id, test.file, test.is_load_failure) for test in watch.only]
        watch.write("python/plugins/run.json", json.dumps({"root": str(watch.copy_in_job), "only": only}))
        (watch.scratch / watch.folder / "python/events").mkdir()
        folder, own_path = str(watch.folder_in_job / "python"), watch.env.get("PYTHONPATH")
        watch.write("python/sitecustomize.py", _startup(f"start({folder!a}, {not own_path})"))
        watch.env[python_sites.VARIABLE] = str(watch.write("python/watch", _startup(f"watch({folder!a})")))
        if own_path:
            watch.env["PYTHONPATH"] = f"{folder}:{own_path}"
        elif "PYTHONPATH" not in watch.scripts:  # A script may act on its being unset, as `?=` does.
            watch.env["PYTHONPATH"] = folder

    def finish(self) -> Findings:
        return read_event_files(self.watch, "python/events", always_ends=True)


def _startup(call: str) -> str:
    """Give `startup.py` with a call, as code that has no file, which coverage reports leave out."""
    source = (_PLUGINS / "startup.py").read_text(encoding="utf-8") + call
    return f"exec(compile({source!a}, '<tm>', 'exec'), {{}})\n"


READER = PythonReader
