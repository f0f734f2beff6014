"""Run a command under `supervisor.py`, for backends that have no PID namespace to end it with."""

import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Event

from tm_sandbox import relay
from tm_sandbox.protocol import Exited, Job, Outcome, Output, Unavailable

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_REPORT = "supervisor-report"
_PATIENCE = 10.0
_FIX = "Check that /bin/sh runs, and reinstall this program if its Python has moved."


def run(job: Job, output: Output, cancel: Event, wrapper: Sequence[str] = ()) -> Outcome:
    """Run the job in its copy. `wrapper` is a confining program, by full path, and its options."""
    # The shell turns a missing or unexecutable program into 127 or 126.
    argv = [*wrapper, "/bin/sh", "-c", 'exec "$@"', "sh", *job.argv]
    request = marshal.dumps((argv, str(job.scratch / "copy"), dict(job.env), os.getpid(), _libraries()))
    with (job.scratch / _REPORT).open("wb") as report:
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=report,
                start_new_session=True,
            )
        except OSError as error:
            return Unavailable(f"The command could not be started: {error}", _FIX)
    assert process.stdin
    with process:
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(request)
                process.stdin.flush()
            stopped = relay.until_end(process, output, cancel, job.timeout)
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            _wait(process)
            clean_up(job.scratch)
        relay.rest(process, output)
    return stopped or _outcome(job.scratch)


def clean_up(scratch: Path) -> None:
    """End the command's process group if the supervisor was killed before it could."""
    leader = _reported(scratch, "started")
    if leader is None or _reported(scratch, "exited") is not None:
        return
    import psutil

    inside = scratch.resolve()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            # The number may since have gone to a stranger, who would not be working in this folder.
            if os.getpgid(pid) == leader and Path(psutil.Process(pid).cwd()).is_relative_to(inside):
                os.killpg(leader, signal.SIGKILL)
                return


def _wait(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(_PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _outcome(scratch: Path) -> Outcome:
    if (code := _reported(scratch, "exited")) is not None:
        return Exited(code)
    if _reported(scratch, "started") is not None:
        return Exited(128 + signal.SIGKILL)
    complaint = (_report(scratch) or ["its supervisor ended without a word"])[-1]
    return Unavailable(f"The command could not be started: {complaint}", _FIX)


def _reported(scratch: Path, word: str) -> int | None:
    """The number that the supervisor wrote after this word, if it wrote one."""
    for line in _report(scratch):
        said, _, number = line.partition(" ")
        if said == word and number.isdecimal():
            return int(number)
    return None


def _report(scratch: Path) -> list[str]:
    try:
        return (scratch / _REPORT).read_text(errors="replace").splitlines()
    except FileNotFoundError:
        return []


def _libraries() -> str:
    """The folder that holds psutil, found without paying for its import."""
    spec = find_spec("psutil")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'psutil'", name="psutil")
    return str(Path(spec.origin).parents[1])
