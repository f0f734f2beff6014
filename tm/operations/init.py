"""`tm init`: set a project up."""

import os
from collections.abc import Mapping
from pathlib import Path

from tm import git
from tm.config.template import first_file
from tm.model.errors import UsageError
from tm.project.locating import absolute, find_root
from tm.project.project import Project
from tm.stacks import profiles
from tm.stacks.guess import Guess, guess
from tm.store.home import Home
from tm_sandbox import backends


def root_for_init(directory: str, environ: Mapping[str, str]) -> str:
    """The project the folder is in; for a new one, the nearest folder that looks like a project's root."""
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


def write_first_file(project: Project) -> tuple[bool, Guess | None]:
    """Whether a file was written, and the guess in it. One that exists is kept."""
    if os.path.lexists(project.file):
        return False, None
    guessed = guess(Path(project.root))
    sandboxed = backends.create(backends.native()).probe() is None
    setup, command = (guessed.setup or "", guessed.command) if guessed else ("", "")
    builds_only = bool(guessed and guessed.builds_only)
    with open(project.file, "x", encoding="utf-8") as file:
        file.write(first_file(setup, command, "deny" if sandboxed else "allow", builds_only=builds_only))
    return True, guessed
