"""Prove on decoys that sandbox-exec denies what the profiles say.

Apple has deprecated it and does not document its language, so seeing it start is not enough. The proof
is two short shell scripts. It runs at every probe, because a stored result could outlive a system update.
"""

import select
import socket
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from tm_sandbox import scratch_folder
from tm_sandbox.protocol import Exited, Job, SandboxClient, Unavailable
from tm_sandbox.seatbelt import launch
from tm_sandbox.seatbelt.profile import Network

_SECONDS = 20.0
_UNREADABLE = {
    "project/file": "read the live project",
    "home/file": "read the home folder",
    "elsewhere/file": "read a folder that it was not shown",
    "tools/hidden": "read a hidden file in a folder that it was shown",
}
_UNWRITABLE = {
    "project/new": "write to the live project",
    "tools/new": "write to a read-only folder",
    "elsewhere/new": "write outside its own folders",
}
_CONNECT = '(: <>"/dev/tcp/127.0.0.1/$2")'
# The control: if these fail too, the failure of the forbidden attempts proves nothing.
_ALLOWED = f'cat "$1/tools/shown" >made && cat made && {_CONNECT}'
_FORBIDDEN = f"""
for name in {" ".join(_UNREADABLE)}; do cat "$1/$name"; ln "$1/$name" link && cat link; rm -f link; done
for name in {" ".join(_UNWRITABLE)}; do echo >"$1/$name"; done
rmdir "$1/scratch/home"
{_CONNECT}
exit 0
"""


def prove(client: SandboxClient) -> Unavailable | None:
    """Run the trials, and say what is wrong unless they show that jobs are confined."""
    try:
        with TemporaryDirectory(prefix="tm-probe-") as base, socket.create_server(("127.0.0.1", 0)) as server:
            return _prove(Path(base), server, client)
    except OSError as error:
        return scratch_folder.unprepared(error)


def _prove(base: Path, server: socket.socket, client: SandboxClient) -> Unavailable | None:
    job = _lay_out(base)

    def attempt(script: str, network: Network) -> str | Unavailable:
        said = bytearray()
        argv = ["/bin/bash", "-c", script, "bash", str(base), str(server.getsockname()[1])]
        outcome = launch.run(replace(job, argv=argv), network, said.extend, Event(), client)
        text = said.decode(errors="replace")
        if isinstance(outcome, Unavailable):
            return outcome
        if outcome == Exited(0):
            return text
        reason = f"sandbox-exec does not let a trial run finish: {' '.join(text.split()) or outcome}"
        return Unavailable(reason, client.use_container)

    # With loopback denied too, a server of our own can stand for the network, and nothing leaves.
    said = attempt(_FORBIDDEN, Network.NONE)
    if isinstance(said, Unavailable):
        return said
    breaches = [what for name, what in _UNREADABLE.items() if _content(name) in said]
    breaches += [what for name, what in _UNWRITABLE.items() if (base / name).exists()]
    if not (job.scratch / "home").exists():
        breaches.append("replace one of its own folders")
    if select.select([server], [], [], 0)[0]:
        breaches.append("use the network")
    if breaches:
        reason = f"sandbox-exec does not confine on this computer: a trial run could {', '.join(breaches)}."
        return Unavailable(reason, client.use_container)
    control = attempt(_ALLOWED, Network.LOOPBACK)
    return control if isinstance(control, Unavailable) else None


def _lay_out(base: Path) -> Job:
    """Write the decoy files, and return a job that may see only one of them."""
    for name in (*_UNREADABLE, "tools/shown"):
        (base / name).parent.mkdir(exist_ok=True)
        (base / name).write_text(_content(name))
    for name in ("copy", "home", "tmp"):
        (base / "scratch" / name).mkdir(parents=True)
    return Job(
        argv=(),
        scratch=base / "scratch",
        project=base / "project",
        home=base / "home",
        env={"PATH": "/usr/bin:/bin"},
        network=False,
        timeout=_SECONDS,
        read_paths=[base / "tools"],
        hidden=[base / "tools/hidden"],
    )


def _content(name: str) -> str:
    return f"<decoy {name}>"
