"""Set a project up, show what would run, and record the user's approval."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tm import git
from tm.capture.redaction import Redactor
from tm.config import profiles
from tm.config.guess import Guess, guess
from tm.config.keys import needing_approval
from tm.config.template import first_file
from tm.model.errors import BlockedError, UsageError
from tm.model.settings import FILE_NAME, HOST, Settings
from tm.operations.project import Project, absolute, find_root
from tm.store import audit
from tm.verify import isolation
from tm_sandbox import backends


@dataclass(frozen=True)
class Difference:
    key: str
    old: object
    new: object


@dataclass(frozen=True)
class Proposal:
    """Exactly what the user is asked to approve."""

    settings: Settings
    approval_hash: str
    isolation: str
    sandbox_problem: str | None
    changes: list[Difference]
    approved: bool
    cautions: list[str]


def root_for_init(directory: str) -> str:
    """The project the folder is in; for a new one, the nearest folder that looks like a project's root."""
    if not os.path.isdir(directory):
        raise UsageError(f"{directory} is not a folder.")
    start = Path(absolute(directory))
    repository = git.enclosing(str(start))
    known = find_root(str(start))
    if known and (not repository or Path(known).is_relative_to(repository[0]) or known == str(start)):
        return known
    top = Path(repository[0]) if repository and Path(repository[0]) != Path.home() else start
    for folder in (start, *start.parents):
        if folder.is_relative_to(top) and any((folder / name).exists() for name in profiles.markers()):
            return str(folder)
    return known or str(start)


def write_first_file(project: Project) -> tuple[bool, Guess | None]:
    """Whether a file was written, and the guess in it. One that exists is kept."""
    if os.path.lexists(project.file):
        return False, None
    guessed = guess(Path(project.root))
    sandboxed = backends.create(backends.native()).probe() is None
    with open(project.file, "x", encoding="utf-8") as file:
        file.write(first_file(guessed, "deny" if sandboxed else "allow"))
    return True, guessed


def propose(project: Project) -> Proposal:
    written = project.written()
    if not written:
        raise BlockedError(f"There is no {FILE_NAME}.", "tm init writes one.")
    settings, approval_hash = written
    backend, problem = isolation.available(settings)
    before, changes = project.approval, []
    if before:
        old = needing_approval(before.settings) | {"isolation": before.isolation}
        new = needing_approval(settings) | {"isolation": backend.name}
        changes = [Difference(key, old[key], new[key]) for key in new if old[key] != new[key]]
    cautions = []
    if (
        re.search(r"(?<!\|)\|\s*(tee|tail|head|cat|sed|awk|sort)\b", settings.command)
        and "pipefail" not in settings.command
    ):
        cautions.append("A pipe gives its last program's exit code. Start with 'set -o pipefail;'.")
    if backend.name == HOST and settings.network == "deny":
        cautions.append("network: deny needs a sandbox, so every check will be BLOCKED.")
    return Proposal(
        settings,
        approval_hash,
        backend.name,
        f"{problem.reason} {problem.fix}" if problem else None,
        changes,
        approved=not project.lapse and not changes,
        cautions=cautions,
    )


def approve(project: Project, proposal: Proposal) -> Project:
    """Approves what was shown, whatever the file has become since."""
    settings = proposal.settings
    if not settings.command:
        raise BlockedError("An empty check cannot be approved.", f"Set verify.command in {FILE_NAME}.")
    with project.store.db.transaction():
        project.store.db.put("approval", [proposal.approval_hash, proposal.isolation, settings._asdict()])
        what = f"{settings.setup}; then {settings.command}" if settings.setup else settings.command
        how = f"{proposal.isolation}, network {settings.network}, {proposal.approval_hash[:12]}"
        audit.record(project.store, "approval", Redactor()(f"{what} ({how})"))
    return Project(project.root, project.store)
