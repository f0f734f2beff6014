"""`tm init`: set a project up.

A face calls `write_first_file`, gets a decision as for `tm approve`, and passes that to `finish`.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tm import git
from tm.agents.settings import Locations
from tm.capture.rules import secret_paths
from tm.config.template import first_file
from tm.model.errors import UsageError
from tm.model.settings import Settings
from tm.operations.approve import ApprovalDecision, agree_to_secret_backups
from tm.operations.hook_status import hook_status
from tm.operations.save import SaveReport, save
from tm.project.locating import absolute, find_root
from tm.project.project import Project
from tm.project.saving import look
from tm.stacks import profiles
from tm.stacks.guess import Guess, guess
from tm.store.home import Home
from tm_sandbox import backends


@dataclass(frozen=True)
class FirstFile:
    path: str
    created: bool
    guess: Guess | None = None

    @property
    def builds_only(self) -> bool:
        """Whether the guess found a way to build the project, but no tests."""
        return bool(self.guess and self.guess.builds_only)


@dataclass(frozen=True)
class Initialised:
    saved: SaveReport
    has_hooks: bool
    agents_without_hooks: list[str]
    """The agents on this computer whose work would not be saved."""


def root_for_init(directory: str, environ: Mapping[str, str]) -> str:
    """Choose the folder to set up: the project it is in, or else the nearest that looks like a root."""
    if not os.path.isdir(directory):
        raise UsageError(f"{directory} is not a folder.")
    start = Path(absolute(directory, environ))
    repository = git.enclosing(str(start))
    known = find_root(str(start), environ)
    if known and (not repository or Path(known).is_relative_to(repository[0]) or known == str(start)):
        return known
    top = (
        Path(repository[0])
        if repository and Path(repository[0]) != Path(Home(environ).user_folder)
        else start
    )
    for folder in (start, *start.parents):
        if folder.is_relative_to(top) and any((folder / name).exists() for name in profiles.markers()):
            return str(folder)
    return known or str(start)


def secret_files_to_offer(project: Project) -> list[str]:
    """List the secret files for which to offer backups. That is done only before a new timemachine.yml."""
    if _file_in_force(project):
        return []
    return secret_paths(look(project.reloaded()))


def _file_in_force(project: Project) -> str | None:
    """Give the project's timemachine.yml. A worktree that lacks one uses its main checkout's."""
    files = (each.file for each in (project, project.inherits_from) if each)
    return next(filter(os.path.lexists, files), None)


def write_first_file(project: Project, *, back_up_secrets: bool = False) -> FirstFile:
    """Write a timemachine.yml with a guess at the check. One that exists is kept."""
    if kept := _file_in_force(project):
        return FirstFile(kept, created=False)
    guessed = guess(Path(project.root))
    sandboxed = backends.create(backends.native()).probe() is None
    setup, command = (guessed.setup or "", guessed.command) if guessed else ("", "")
    builds_only = bool(guessed and guessed.builds_only)
    settings = Settings(setup=setup, command=command, network="deny" if sandboxed else "allow")
    if back_up_secrets:
        settings = settings._replace(backup="all")
        agree_to_secret_backups(project)
    with open(project.file, "x", encoding="utf-8") as file:
        file.write(first_file(settings, builds_only=builds_only))
    return FirstFile(project.file, created=True, guess=guessed)


def finish(decision: ApprovalDecision) -> Initialised:
    """Make the first save point, with or without an approved check, and find the agents that lack hooks."""
    project = decision.project
    saved = save(project, "init")
    hooked = {hooks.agent for hooks in hook_status(project, project.environ).agents if hooks.installed}
    present = Locations(project.home.user_folder, project.home.path, project.environ).present_agents()
    return Initialised(saved, bool(hooked), [name for name in present if name not in hooked])
