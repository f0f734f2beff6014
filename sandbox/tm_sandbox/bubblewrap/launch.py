"""Start bwrap, tell its failure from the command's, and leave no process."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO

from tm_sandbox import relay
from tm_sandbox.bubblewrap import advice
from tm_sandbox.protocol import Exited, Job, Outcome, Output

SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin"

# --die-with-parent takes effect some milliseconds after the start. For that window, a watcher
# kills the process group when stdin closes, as it does however the caller dies.
_WATCHED = """
exec 3<&0 </dev/null
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
exec "$@" 3<&-
"""
_PATIENCE = 5.0


def find_bwrap() -> str | None:
    # A relative entry would find a program in the project, and run it unconfined.
    entries = [entry for entry in os.get_exec_path() if os.path.isabs(entry)]
    return shutil.which("bwrap", path=os.pathsep.join(entries))


def run(program: str, options: Sequence[str], job: Job, output: Output, cancel: Event) -> Outcome:
    if any("\0" in option for option in options):
        raise ValueError("embedded null byte")
    with ExitStack() as stack:
        try:
            arguments, status, errors = (stack.enter_context(_unnamed_file(job.scratch)) for _ in range(3))
            # Through a file, the job's environment neither shows in `ps` nor acts on bwrap (LD_PRELOAD).
            arguments.write(b"".join(os.fsencode(option) + b"\0" for option in options))
            arguments.seek(0)
            bwrap = [program, "--args", str(arguments.fileno()), "--json-status-fd", str(status.fileno())]
            # --die-with-parent follows the spawning thread, so spawn and wait in the same one.
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, "sh", *bwrap, "--", *_command(job.argv)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=(arguments.fileno(), status.fileno()),
                cwd="/",
                env={},
                start_new_session=True,
            )
        except OSError as error:
            return advice.not_started(str(error))
        stack.enter_context(process)
        try:
            stopped = relay.until_end(process, output, cancel, job.timeout)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            facts = _facts(status)
            if "child-pid" in facts:
                _await_death(facts["child-pid"])
        relay.rest(process, output)
        if stopped:
            return stopped
        # bwrap exits 1 for its own failures too; only this report proves that the command ran.
        if "exit-code" in facts:
            return Exited(facts["exit-code"])
        errors.seek(0)
        complaint = errors.read(2000).decode(errors="replace")
        return advice.not_started(complaint or f"it ended with status {process.returncode} and no message")


def _command(argv: Sequence[str]) -> list[str]:
    # The shell turns a missing program into 127, and leaves stderr to bwrap's own messages.
    command = ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *argv]
    # Out of bwrap's group, so that a script's `kill 0` hits only the script. --new-session would
    # also take the sandbox's init out of the group, and beyond the watcher's reach.
    setsid = shutil.which("setsid", path=SYSTEM_PATH)
    return [setsid, *command] if setsid else command


def _unnamed_file(folder: Path) -> BinaryIO:
    """An open file, numbered above the descriptors that the watcher's shell uses."""
    with tempfile.TemporaryFile(dir=folder) as file:
        return open(fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 10), "r+b")


def _facts(status: BinaryIO) -> dict[str, int]:
    """What bwrap reported on its status descriptor, one JSON object a line."""
    facts: dict[str, int] = {}
    status.seek(0)
    for line in status:
        # A kill can cut the last line short.
        with suppress(ValueError):
            facts.update(json.loads(line))
    return facts


def _await_death(init: int) -> None:
    """Wait until every process in the sandbox is gone, which is when its init becomes a zombie."""
    deadline = time.monotonic() + _PATIENCE
    with suppress(OSError):
        while time.monotonic() < deadline:
            if Path(f"/proc/{init}/stat").read_bytes().rpartition(b") ")[2].startswith((b"Z", b"X")):
                return
            time.sleep(0.001)
