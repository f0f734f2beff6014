"""pytest, unittest and Django, which report through the plugins in `python_plugins/`.

The way in is a `sitecustomize` module on PYTHONPATH. PYTEST_PLUGINS would fail the run wherever a script
sets PYTHONPATH anew, since pytest could then not import the plugin.
"""

import json
from importlib.resources import files

from tm.verify.results.event_files import read_event_files
from tm.verify.results.watching import Findings, ResultReader, Watch

_PLUGINS = files(__package__) / "python_plugins"


class PythonReader(ResultReader):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        for name in ("events.py", "for_pytest.py", "for_unittest.py", "for_tox.py", "startup.py"):
            watch.write(f"python/plugins/{name}", (_PLUGINS / name).read_text(encoding="utf-8"))
        only = [(test.id, test.file, test.is_load_failure) for test in watch.only]
        watch.write("python/plugins/run.json", json.dumps({"root": str(watch.copy_in_job), "only": only}))
        (watch.scratch / watch.folder / "python/events").mkdir()
        folder, own_path = str(watch.folder_in_job / "python"), watch.env.get("PYTHONPATH")
        source = (_PLUGINS / "startup.py").read_text(encoding="utf-8")
        source += f"start({folder!a}, {not own_path})\n"
        # Code that has no file is left out of the project's coverage reports.
        watch.write("python/sitecustomize.py", f"exec(compile({source!a}, '<tm>', 'exec'), {{}})\n")
        watch.env["PYTHONPATH"] = f"{folder}:{own_path}" if own_path else folder

    def finish(self) -> Findings:
        return read_event_files(self.watch, "python/events")


READER = PythonReader
