"""No sandbox: the job runs in its copy with all of the user's rights."""

import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from tm_sandbox import scratch_folder, stand_ins, supervision
from tm_sandbox.protocol import (
    Backend,
    Cancelled,
    Job,
    Outcome,
    Output,
    Places,
    Promises,
    SandboxClient,
    Unavailable,
)


class Host:
    name = "host"
    promises = Promises(
        hides_files=False,
        denies_network=False,
        private_loopback=False,
        own_path=False,
        no_survivors=sys.platform == "linux",
        host_toolchains=True,
    )

    def probe(self) -> Unavailable | None:
        return None

    def identity(self) -> str:
        return ""

    def places(self, scratch: Path, project: Path, home: Path) -> Places:
        return stand_ins.places(scratch)

    def run(self, job: Job, output: Output, cancel: Event) -> Outcome:
        if not job.network:
            return Unavailable(
                "Without a sandbox the network cannot be denied.", "Use a sandbox, or allow the network."
            )
        if cancel.is_set():
            return Cancelled()
        with ExitStack() as stack:
            try:
                stack.enter_context(scratch_folder.claimed(job.scratch, self.name))
                stack.enter_context(stand_ins.placed(job))
            except OSError as error:
                return scratch_folder.unprepared(error)
            return supervision.run(job, output, cancel)

    def clean_up(self, scratch: Path) -> None:
        supervision.clean_up(scratch)


def create(image: str | None, client: SandboxClient) -> Backend:
    return Host()
