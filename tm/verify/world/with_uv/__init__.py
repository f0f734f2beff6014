"""Give a check the uv that came with tm.

A guessed setup says `$TM_UV python3 -m venv .venv && $TM_UV .venv/bin/pip install …`. Where tm sets the
variable, uv does that work. Anywhere else, as in a container or a shell, the same line runs venv and pip.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tm.verify.world.this_computer import real
from tm_sandbox import folders

VARIABLE = "TM_UV"
_FOLDER = ".tm-uv"
_WANTED = re.compile(rf"{VARIABLE}\b|(?<![\w./-])uv ")
_LAUNCHER = """#!/bin/sh
case $1 in
  */bin/pip) python=${{1%/pip}}/python ;;
  python3* | */python3*) python=$1 ;;
  *) exec "$@" ;;
esac
exec "$python" -I {script} {uv} "$@"
"""


class Offer(NamedTuple):
    variables: dict[str, str]
    read_paths: list[Path]


def offer(text: str, home: Path, seen_as: Path, env: Mapping[str, str], unseen: list[Path]) -> Offer:
    """Put uv and `$TM_UV` into a job's HOME if its text calls either. The user's own `uv` comes first."""
    uv = _own_uv() if _WANTED.search(text) else None
    if not uv or any(uv.is_relative_to(real(folder)) for folder in unseen):
        return Offer({}, [])
    folder, seen = home / _FOLDER, seen_as / _FOLDER
    folders.remove(folder)  # Setup may have left a link here.
    folder.mkdir(parents=True)
    (folder / "uv").symlink_to(uv)
    (folder / "as_pip.py").write_bytes(Path(__file__).with_name("as_pip.py").read_bytes())
    launcher = _LAUNCHER.format(script=shlex.quote(str(seen / "as_pip.py")), uv=shlex.quote(str(uv)))
    (folder / "tm-uv").write_text(launcher)
    (folder / "tm-uv").chmod(0o755)
    return Offer({VARIABLE: "tm-uv", "PATH": f"{env['PATH']}{os.pathsep}{seen}"}, [uv])


def _own_uv() -> Path | None:
    try:
        from uv import find_uv_bin

        return real(Path(find_uv_bin()))
    except (ImportError, FileNotFoundError):  # A distribution may package tm without it.
        return None
