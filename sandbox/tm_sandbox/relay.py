"""Pass on a process's output while watching the clock and the cancel flag."""

import os
import selectors
import time
from subprocess import Popen
from threading import Event

from tm_sandbox.protocol import Cancelled, Output, TimedOut

_TICK = 0.05
_PIPE_CAPACITY = 1 << 20


def until_end(
    process: Popen[bytes], output: Output, cancel: Event, timeout: float
) -> TimedOut | Cancelled | None:
    """Pass on output until the process ends (None), its time is up, or it is cancelled.

    The process must keep its own stdout open for as long as it runs.
    """
    assert process.stdout
    deadline = time.monotonic() + timeout
    with selectors.PollSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while process.poll() is None:
            if cancel.is_set():
                return Cancelled()
            left = deadline - time.monotonic()
            if left <= 0:
                return TimedOut()
            if selector.select(min(left, _TICK)):
                chunk = os.read(process.stdout.fileno(), 1 << 16)
                if not chunk:
                    break
                output(chunk)
    return None


def rest(process: Popen[bytes], output: Output) -> None:
    """Pass on what is still in the pipe. One read does, so a surviving child cannot hold it up."""
    assert process.stdout
    os.set_blocking(process.stdout.fileno(), False)
    try:
        chunk = os.read(process.stdout.fileno(), _PIPE_CAPACITY)
    except BlockingIOError:
        return
    if chunk:
        output(chunk)
