"""Shell scripts through which programs are started, and the records that those of go and cargo leave.

For each test program, such a script makes a folder with `about` (a few lines that say which program it is),
`output` and, once the program has ended, `status`.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tm.verify.results.failures import ESCAPE_SEQUENCE
from tm.verify.results.runners.copy_files import read_text
from tm.verify.results.watching import Findings, Watch

MAX_MESSAGE_LINES = 20
_MAX_LINE = 4000
_MAX_RECORDS = 20_000


def can_wrap(watch: Watch) -> bool:
    """Both go and cargo split the wrapper's path at spaces, and go reads quotes in it."""
    return not re.search(r"""[\s'"]""", str(watch.folder_in_job))


def write_wrapper(watch: Watch, runner: str, name: str, script: str) -> Path:
    """Write one of the scripts beside this module, after the functions that they share. Gives its path."""
    shared, own = (Path(__file__).with_name(each).read_text() for each in ("wrappers.sh", script))
    folder = shlex.quote(str(watch.folder_in_job / runner))
    return watch.write(f"{runner}/{name}", f"#!/bin/sh\ntm_folder={folder}\n{shared}\n{own}", 0o755)


def stand_in_for(watch: Watch, program: str, runner: str, script: str) -> Path | None:
    """Put a script ahead of a program on PATH, and give its folder. It ends by calling `tm_hand_over`."""
    if not watch.env.get("PATH") or ":" in str(watch.folder_in_job):  # An image has a PATH of its own.
        return None
    folder = write_wrapper(watch, runner, f"bin/{program}", script).parent
    if str(folder) not in watch.env["PATH"].split(":"):
        watch.env["PATH"] = f"{folder}:{watch.env['PATH']}"
    watch.env["TM_STAND_INS"] = "1"
    return folder


class ProgramRecord:
    """What a wrapper kept of one test program."""

    def __init__(self, watch: Watch, folder: str) -> None:
        self._watch, self._folder = watch, folder
        self.about = read_text(watch, f"{folder}/about").split("\n")
        status = read_text(watch, f"{folder}/status").strip()
        self.exit_code = int(status) if re.fullmatch("[0-9]{1,3}", status) else None

    def has(self, name: str) -> bool:
        return name in self._watch.names_in(self._folder)

    def lines(self, name: str = "output") -> Iterator[str]:
        """Yield the lines of one of its files. Raises OSError if that cannot be read."""
        with self._watch.open(f"{self._folder}/{name}") as file:
            for line in file:
                yield ESCAPE_SEQUENCE.sub("", line[:_MAX_LINE].decode(errors="replace")).rstrip("\r\n")


def records(watch: Watch, runner: str, findings: Findings) -> Iterator[ProgramRecord]:
    folder = f"{watch.folder}/{runner}"
    names = [name for name in watch.names_in(folder) if name.startswith("run.")]
    if len(names) > _MAX_RECORDS:
        findings.complete = False
    for name in names[:_MAX_RECORDS]:
        yield ProgramRecord(watch, f"{folder}/{name}")
