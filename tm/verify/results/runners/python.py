"""pytest, unittest and Django, which report through the plugins in `python_plugins/`.

The way in is a `sitecustomize` module on PYTHONPATH. PYTEST_PLUGINS would fail the run wherever a script
sets PYTHONPATH anew, since pytest could then not import the plugin.
"""

import json
import posixpath
import re
from contextlib import suppress
from importlib.resources import files

from tm.verify.results.event_files import read_event_files
from tm.verify.results.watching import Findings, ResultReader, Watch

_PLUGINS = files(__package__) / "python_plugins"
_TASK_FILES = ("GNUmakefile", "Makefile", "makefile", "justfile", "Justfile", "package.json")
_MOST_PATHS_TRIED = 300
_LONGEST_SCRIPT = 64 << 10
_PATH = re.compile(r"(?<![\w./-])(?:[\w.-]*/[\w./-]+|[\w.-]+\.(?:sh|bash|mk|py)\b)")
_SETS_A_DEFAULT = re.compile(
    r"PYTHONPATH[ \t]*\?=|\$\{PYTHONPATH:?[-=][^}]|ifn?def +PYTHONPATH|ifn?eq.{1,20}\$[({]PYTHONPATH"
    r"""|-z +"?\$+\{?PYTHONPATH|setdefault\(.PYTHONPATH"""
)
_AVOIDS_AN_EMPTY_ENTRY = re.compile(r"""\$\{PYTHONPATH:?\+|-n +"?\$+\{?PYTHONPATH|\$\(if \$\(PYTHONPATH""")


class PythonReader(ResultReader):
    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        own_path = watch.env.get("PYTHONPATH")
        scripts = "" if own_path else _scripts(watch)
        if _SETS_A_DEFAULT.search(scripts):  # That default would not apply once tm has set the variable.
            return
        for name in ("events.py", "for_pytest.py", "for_unittest.py", "for_tox.py", "startup.py"):
            watch.write(f"python/plugins/{name}", (_PLUGINS / name).read_text(encoding="utf-8"))
        only = [(test.id, test.file, test.is_load_failure) for test in watch.only]
        watch.write("python/plugins/run.json", json.dumps({"root": str(watch.copy_in_job), "only": only}))
        (watch.scratch / watch.folder / "python/events").mkdir()
        folder = str(watch.folder_in_job / "python")
        stands_for_empty = not own_path and not _AVOIDS_AN_EMPTY_ENTRY.search(scripts)
        source = (_PLUGINS / "startup.py").read_text(encoding="utf-8")
        source += f"start({folder!a}, {stands_for_empty})\n"
        # Code that has no file is left out of the project's coverage reports.
        watch.write("python/sitecustomize.py", f"exec(compile({source!a}, '<tm>', 'exec'), {{}})\n")
        watch.env["PYTHONPATH"] = f"{folder}:{own_path}" if own_path else folder

    def finish(self) -> Findings:
        return read_event_files(self.watch, "python/events")


def _scripts(watch: Watch) -> str:
    """Give the command, with the text of the project's task files and of the scripts that they name."""
    texts = [watch.settings.command]
    folders = [".", *re.findall(r"(?:\bcd|-C) +([\w./-]+)", texts[0])]
    names = [*_PATH.findall(texts[0]), *_TASK_FILES]
    tried: set[str] = set()
    for name in names:  # It grows meanwhile.
        for path in {posixpath.normpath(f"copy/{folder}/{name}") for folder in folders} - tried:
            if len(tried) >= _MOST_PATHS_TRIED or not path.startswith("copy/"):
                continue
            tried.add(path)
            with suppress(OSError), watch.open(path) as file:
                texts.append(text := file.read(_LONGEST_SCRIPT).decode(errors="replace"))
                if not path.endswith(".py"):
                    names += _PATH.findall(text)[:_MOST_PATHS_TRIED]
    return "\n".join(texts)


READER = PythonReader
