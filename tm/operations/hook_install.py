"""`tm hook install` and `uninstall`: put tm's hooks into agents' settings, and take them out."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tm.agents import NAMES, adapter, settings
from tm.agents.settings import PROJECT, USER, Locations
from tm.model.errors import TmError, UsageError
from tm.project.locating import find_root, locate
from tm.store.home import Home


@dataclass(frozen=True)
class Edited:
    agent: str
    scope: str
    path: str
    changed: bool
    needs: str | None = None


@dataclass(frozen=True)
class Edits:
    hooks: list[Edited]


def install(names: list[str], scope: str, directory: str, environ: Mapping[str, str]) -> Edits:
    """Add the hooks for the named agents, or else for all on this computer.

    No file is changed unless all of them can be read.
    """
    root = locate(directory, environ) if scope == PROJECT else None
    home = Home(environ)
    locations = Locations(home.user_folder, home.path, environ)
    if not (names := names or locations.present_agents()):
        raise UsageError(
            "No agent was found on this computer.", f"Name one with --agent: {', '.join(NAMES)}."
        )
    program = _this_program()
    files = []
    for agent in map(adapter, names):
        path = locations.settings_file(agent, scope, root)
        files.append((agent, path, settings.read(path)))
    os.makedirs(home.path, 0o700, exist_ok=True)
    _link(locations.launcher, program)
    done = []
    for agent, path, before in files:
        after = settings.with_hooks(before, agent, locations.hook_command(agent, scope))
        done.append(Edited(agent.name, scope, str(path), settings.write(path, before, after), agent.needs))
    return Edits(done)


def uninstall(names: list[str], scope: str | None, directory: str, environ: Mapping[str, str]) -> Edits:
    """Remove tm's hooks and nothing else; by default for every agent, and in both scopes."""
    root = locate(directory, environ) if scope == PROJECT else find_root(directory, environ)
    home = Home(environ)
    locations = Locations(home.user_folder, home.path, environ)
    scopes = [scope or USER]
    if root and not scope:
        scopes.append(PROJECT)
    done = []
    for agent in map(adapter, names or NAMES):
        for each in scopes:
            path = locations.settings_file(agent, each, root)
            if settings.mentions_our_hooks(path):
                before = settings.read(path)
                changed = settings.write(path, before, settings.without_hooks(before))
                done.append(Edited(agent.name, each, str(path), changed))
    return Edits(done)


def _this_program() -> Path:
    program = Path(sys.argv[0]) if Path(sys.argv[0]).name == "tm" else Path(sys.executable).with_name("tm")
    if not program.is_file():
        raise TmError("The tm program cannot be found.", "Install it with pip or pipx, and run that.")
    return program.resolve()


def _link(launcher: Path, program: Path) -> None:
    """Point the launcher at the program in one step, since a hook may be starting it now."""
    launcher.parent.mkdir(exist_ok=True)
    draft = launcher.with_name(f"tm.{os.getpid()}")
    draft.symlink_to(program)
    draft.replace(launcher)
