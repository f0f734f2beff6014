"""Start sandbox-exec, and tell its failure from the command's."""

import os
from contextlib import ExitStack
from threading import Event

from tm_sandbox import scratch_folder, stand_ins, supervision
from tm_sandbox.protocol import Exited, Job, Outcome, Output, SandboxClient, Unavailable
from tm_sandbox.seatbelt import profile

PROGRAM = "/usr/bin/sandbox-exec"
_NESTED = (
    "This is already inside a sandbox, such as a coding agent's, that forbids another. "
    "Run the command from an ordinary terminal."
)
_COMPLAINT_BYTES = 2000


class _Gate:
    """Holds output back until a shell inside the sandbox has said that it runs."""

    def __init__(self, output: Output) -> None:
        self.word = os.urandom(8).hex()
        self.opened = False
        self.held = b""
        self._output = output

    def add(self, chunk: bytes) -> None:
        if not self.opened:
            self.held, word, chunk = (self.held + chunk).partition(self.word.encode())
            self.opened = bool(word)
        if chunk:
            self._output(chunk)


def run(job: Job, network: profile.Network, output: Output, cancel: Event, client: SandboxClient) -> Outcome:
    """Run the job under a profile made for it, with this much of the network."""
    if not os.access(PROGRAM, os.X_OK):
        return Unavailable(f"There is no {PROGRAM}: only macOS has it.", client.use_native)
    gate = _Gate(output)
    with ExitStack() as stack:
        try:
            stack.enter_context(scratch_folder.claimed(job.scratch, "sandbox-exec"))
            stack.enter_context(stand_ins.placed(job))
            options = profile.options(job, network)
        except OSError as error:
            return scratch_folder.unprepared(error)
        announce = ["/bin/sh", "-c", 'printf %s "$0" && exec "$@"', gate.word]
        outcome = supervision.run(job, gate.add, cancel, [PROGRAM, *options, *announce])
    # sandbox-exec's own exit codes are ones that a check can have too.
    if isinstance(outcome, Exited) and not gate.opened:
        complaint = " ".join(gate.held[:_COMPLAINT_BYTES].decode(errors="replace").split())
        return Unavailable(
            f"sandbox-exec would not start: {complaint or f'it exited {outcome.code} with no message'}",
            _NESTED if "sandbox_apply" in complaint else client.use_container,
        )
    return outcome
