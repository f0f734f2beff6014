"""Run jobs under Seatbelt. It can deny paths but not move them, so the copy stays where it is."""

from pathlib import Path
from threading import Event

from tm_sandbox import stand_ins, supervision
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
from tm_sandbox.seatbelt import launch, proof
from tm_sandbox.seatbelt.profile import Network


class Seatbelt:
    name = "sandbox-exec"
    promises = Promises(
        hides_files=True,
        denies_network=True,
        private_loopback=False,
        own_path=False,
        no_survivors=False,
        host_toolchains=True,
    )

    def __init__(self, client: SandboxClient) -> None:
        self._client = client
        self._proven = False

    def probe(self) -> Unavailable | None:
        problem = proof.prove(self._client)
        self._proven = problem is None
        return problem

    def identity(self) -> str:
        return ""

    def places(self, scratch: Path, project: Path, home: Path) -> Places:
        return stand_ins.places(scratch)

    def run(self, job: Job, output: Output, cancel: Event) -> Outcome:
        if not self._proven and (problem := self.probe()):
            return problem
        if cancel.is_set():
            return Cancelled()
        return launch.run(job, Network.ALL if job.network else Network.LOOPBACK, output, cancel, self._client)

    def clean_up(self, scratch: Path) -> None:
        supervision.clean_up(scratch)


def create(image: str | None, client: SandboxClient) -> Backend:
    return Seatbelt(client)
