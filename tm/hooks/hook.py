"""`tm hook run AGENT`: read one payload, record it, and answer. Whatever happens, the agent goes on."""

import json
import os
import select
import signal as signals
import sys
from collections.abc import Mapping
from typing import Any

from tm.agents import NAMES, sender
from tm.agents.base import Json
from tm.model.errors import TmError
from tm.model.logs import Logger
from tm.project.locating import find_root
from tm.sessions import hook_failures

log = Logger(__name__)
_QUIET_SECONDS = 1
_MAX_PAYLOAD = 64 << 20
_GIVE_UP_SECONDS = 57
"""Just short of the time limit that the hooks are installed with."""


def run(args: list[str], environ: Mapping[str, str]) -> None:
    root = None
    try:
        signals.signal(signals.SIGALRM, _out_of_time)
        signals.alarm(_GIVE_UP_SECONDS)
        if environ.get("TM_LOG"):
            from tm.project import debug_log

            debug_log.start(environ, has_stderr=False)
        payload = _read_payload()
        if len(args) != 1 or args[0] not in NAMES:
            raise TmError(f"tm hook run takes one of {', '.join(NAMES)}, not {' '.join(args)!r}.")
        agent = sender(args[0], payload)
        root = _project_root([*agent.folders(payload, environ), agent.edited_folder(payload)], environ)
        signal = agent.parse(payload)
        log.debug("%s sent %s, for the project %s", agent.name, signal and signal.kind, root)
        if root and signal:
            from tm.operations.record import record

            if answer := record(root, environ, agent, payload, signal):
                print(json.dumps(answer), flush=True)
    except BaseException as error:
        hook_failures.note(root or _project_root([], environ), environ, error)


def _out_of_time(*_: object) -> None:
    raise TmError(f"It was still working after {_GIVE_UP_SECONDS} s.")


def _read_payload() -> Json:
    """Read one JSON object from stdin, without waiting for its end: some agents leave it open."""
    data = bytearray()
    while len(data) < _MAX_PAYLOAD and select.select([0], [], [], _QUIET_SECONDS)[0]:
        if not (more := os.read(0, 1 << 20)):
            break
        data += more
        whole = data[-8:].rstrip().endswith(b"}") and not select.select([0], [], [], 0)[0]
        if whole and (payload := _parse(data)) is not None:
            return payload
    if (payload := _parse(data)) is None:
        raise TmError("The payload on stdin was not one JSON object of at most 64 MB.")
    return payload


def _parse(data: bytearray) -> Json | None:
    try:
        payload: Any = json.loads(data.decode("utf-8-sig", errors="replace"))
    except ValueError:
        return None
    return payload if isinstance(payload, dict) else None


def _project_root(folders: list[str], environ: Mapping[str, str]) -> str | None:
    """Give the project of the first folder that is in one. A hook never makes a store."""
    folders = [folder for folder in folders if os.path.isabs(folder)]
    if not any(map(os.path.isdir, folders)):
        folders.append(".")
    return next(filter(None, (find_root(folder, environ, needs_store=True) for folder in folders)), None)


def main() -> None:
    try:
        run(sys.argv[3:], os.environ)
    finally:
        os._exit(0)  # Also spares the agent the time that Python takes to shut down.
