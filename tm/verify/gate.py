"""Whether a check may run, and in what world."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tm.model.errors import UsageError
from tm.model.run_view import RunView
from tm.model.settings import FILE_NAME, HOST, Approval, asks_only_for_a_command
from tm.project.project import Project
from tm.stacks import profiles
from tm.store import audit
from tm.verify.verdict import RunFacts, judge
from tm.verify.world import downloads, isolation
from tm.verify.world.world import World
from tm_sandbox.protocol import Unavailable


def gate(
    project: Project, command: str | None = None, approve_hash: str | None = None
) -> World | Unavailable:
    """Give the world in which the check may run, or the reason why it may not.

    A `command` was typed by the user, so it is approved for this call. So are the settings whose hash
    is `approve_hash`.
    """
    written = project.written()
    if command is not None and not command.strip():
        raise UsageError("--command is empty.")
    if approve_hash and written and written[0].command:
        if approve_hash.strip().lower() != written[1]:
            return Unavailable(
                f"{FILE_NAME} is not the one that this hash approves.",
                "Review the change, then take the new hash from tm status.",
            )
        # Nobody was shown this computer, so a hash approves only the isolation that the file names.
        project.approval = Approval(written[1], isolation.wanted(written[0]), written[0])
        audit.record(project.store, "approval", f"by hash {written[1][:12]}, for one command")
    typed_by_user = command and written and not project.approval and asks_only_for_a_command(written[0])
    if project.why_unapproved and not typed_by_user:
        empty = written and not written[0].command
        fix = (
            f"Set verify.command in {FILE_NAME}, then run tm init."
            if empty
            else "tm init shows it and asks. In CI, give --approve-hash."
        )
        return Unavailable(project.why_unapproved, fix)
    settings = project.settings._replace(command=command or project.settings.command)
    unconfined = bool(project.approval and project.approval.isolation == HOST)
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(profiles.profiles)  # The probe is mostly waiting, and every run needs these.
        backend = isolation.choose(settings, project.home, unconfined)
    if isinstance(backend, Unavailable):
        return backend
    caches = os.path.join(downloads.holder(project.store), downloads.FOLDER)
    main = project.home.main_of(project.root)
    world = World(project.root, project.home, caches, settings, backend, main)
    return world.obstacle() or world


def blocked_run(ref: str, why: Unavailable) -> RunView:
    return RunView.of(ref, replace(judge(RunFacts(blocked=why)), time=time.time()))
