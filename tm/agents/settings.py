"""Find, read and edit the settings files in which agents keep their hooks."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tm.agents import NAMES, adapter
from tm.agents.base import Adapter, Json, text_of
from tm.model.errors import TmError

USER, PROJECT = "user", "project"
"""The scopes: settings for all of a user's projects, or for one."""
_SECONDS = 60
_OURS = re.compile(
    r"""(TM_HOME=.+ .+/bin/tm'?|"[^"]+/bin/tm"|([^\s;&|]*/)?tm) hook run [\w-]+( 2>/dev/null)?( \|\| true)?"""
)


@dataclass(frozen=True)
class Locations:
    """Where the agents' settings, and the tm that their hooks call, are for one user."""

    user_folder: str
    tm_home: str
    environ: Mapping[str, str]

    @property
    def launcher(self) -> Path:
        """The link in TM_HOME through which hooks start tm."""
        return Path(self.tm_home, "bin", "tm")

    def settings_file(self, agent: Adapter, scope: str, root: str | None) -> Path:
        """Give the file that holds an agent's hooks, for the user or for the project at `root`."""
        if scope == PROJECT and root:
            return Path(root, agent.folder, agent.project_file)
        folder = self.environ.get(agent.folder_variable) or Path(self.user_folder, agent.folder)
        return Path(folder, agent.user_file)

    def present_agents(self) -> list[str]:
        """Name the agents that have a settings folder, or a program on PATH."""
        return [
            agent.name
            for agent in map(adapter, NAMES)
            if self.settings_file(agent, USER, None).parent.is_dir()
            or shutil.which(agent.program, path=self.environ.get("PATH"))
        ]

    def hook_command(self, agent: Adapter, scope: str) -> str:
        """Give the shell command that an agent is to run for each event.

        It goes through the launcher, so a file that gets committed holds no path of this computer.
        `|| true` keeps a missing tm from blocking the prompt, as exit 127 does in Gemini CLI.
        """
        program = '"${TM_HOME:-$HOME/.timemachine}/bin/tm"'
        # An agent started from a desktop does not inherit the shell's TM_HOME.
        if scope == USER and self.environ.get("TM_HOME"):
            program = f"TM_HOME={shlex.quote(self.tm_home)} {shlex.quote(str(self.launcher))}"
        return f"{program} hook run {agent.name} 2>/dev/null || true"


def with_hooks(settings: Json, agent: Adapter, command: str) -> Json:
    """Give the settings with exactly one hook of tm's for each of the agent's events."""
    hooks = dict(settings.get("hooks") or {})
    for event, kind in agent.events.items():
        entry, entries = agent.entry(kind, command, _SECONDS), hooks.get(event) or []
        others = _without_ours(entries)
        # A hook that is there already keeps its place, since Codex approves it by its position too.
        if entry not in entries or len(entries) != len(others) + 1:
            hooks[event] = [*others, entry]
    return agent.empty_settings() | settings | {"hooks": hooks}


def without_hooks(settings: Json) -> Json:
    """Give the settings without tm's hooks, and without the lists that held nothing else."""
    kept = {}
    for event, entries in (settings.get("hooks") or {}).items():
        rest = _without_ours(entries) if isinstance(entries, list) else entries
        if rest or rest == entries:
            kept[event] = rest
    if kept:
        return settings | {"hooks": kept}
    return {key: value for key, value in settings.items() if key != "hooks"}


def hooked_events(settings: Json, agent: Adapter) -> list[str]:
    """List the agent's events for which these settings hold a hook of tm's."""
    hooks = settings.get("hooks") or {}
    return [
        event for event in agent.events if hooks.get(event) and _without_ours(hooks[event]) != hooks[event]
    ]


def disables_hooks(settings: Json) -> bool:
    return bool(settings.get("disableAllHooks"))


def mentions_our_hooks(path: Path) -> bool:
    """Say whether a file seems to hold a hook of tm's, even if it is not valid JSON."""
    return path.is_file() and b" hook run " in path.read_bytes()


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(inner, list) and inner:
            if rest := _without_ours(inner):
                kept.append(entry | {"hooks": rest})
        elif not _OURS.fullmatch(text_of(entry, "command")):
            kept.append(entry)
    return kept


def read(path: Path) -> Json:
    """Parse a settings file. A missing one is empty; one that writing back could damage is refused."""

    def unique(pairs: list[tuple[str, Any]]) -> Json:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return found

    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        settings = json.loads(text.strip() or "{}", object_pairs_hook=unique)
        hooks = settings.get("hooks") or {} if isinstance(settings, dict) else None
        names = {event for agent in map(adapter, NAMES) for event in agent.events}
        if not isinstance(hooks, dict) or any(
            not isinstance(hooks[e] or [], list) for e in names & hooks.keys()
        ):
            raise ValueError("its hooks are not laid out as expected")
    except (ValueError, RecursionError) as error:
        raise TmError(
            f"{path} was left alone, and nothing was changed: {error}.",
            "Make it plain JSON, with no comments, or name other agents with --agent.",
        ) from None
    return dict(settings)


def write(path: Path, before: Json, settings: Json) -> bool:
    """Replace the file if the settings changed, and say whether they did.

    A link is followed, and the file keeps its permissions and indentation.
    """
    if settings == before:
        return False
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    indent = re.search(rb"\n([ \t]+)", real.read_bytes()) if real.exists() else None
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    draft = real.with_name(f".{real.name}.{os.getpid()}")
    try:
        draft.touch(0o600 if real.exists() else 0o666)
        with draft.open("wb") as file:
            file.write(text.encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
    return True
