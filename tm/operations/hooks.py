"""Put tm's hooks into an agent's settings, take them out, and say whether they work."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tm.agents import NAMES, adapter
from tm.agents.base import Adapter, Json, text_of
from tm.config import preferences
from tm.model.errors import ConfigError, TmError, UsageError
from tm.model.text import when
from tm.project.project import Project
from tm.sessions import hook_failures
from tm.store import mailbox, sessions
from tm.store.home import Home
from tm.store.mailbox import Audience
from tm.store.store import write_durably

USER, PROJECT = "user", "project"
_SECONDS = 60
_OURS = re.compile(
    r"""(TM_HOME=.+ .+/bin/tm'?|"[^"]+/bin/tm"|([^\s;&|]*/)?tm) hook run [\w-]+( 2>/dev/null)?( \|\| true)?"""
)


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


@dataclass(frozen=True)
class AgentHooks:
    agent: str
    installed: bool
    files: list[str]
    seen_firing: bool
    """In this project."""
    last_seen: float | None
    needs: str | None


@dataclass(frozen=True)
class HookStatus:
    agents: list[AgentHooks]
    problems: list[str]
    news: list[str]
    """Meant for the user, whose agent has not shown it."""


def present_agents(environ: Mapping[str, str]) -> list[str]:
    home = Home(environ)
    agents = map(adapter, NAMES)
    return [
        a.name
        for a in agents
        if _settings_file(home, a, USER, None).parent.is_dir()
        or shutil.which(a.program, path=environ.get("PATH"))
    ]


def _settings_file(home: Home, agent: Adapter, scope: str, root: str | None) -> Path:
    if scope == PROJECT and root:
        return Path(root, agent.folder, agent.project_file)
    return Path(
        home.environ.get(agent.folder_variable) or Path(home.user_folder) / agent.folder, agent.user_file
    )


def _launcher(home: Home) -> Path:
    return Path(home.path, "bin", "tm")


def _command(home: Home, agent: Adapter, scope: str) -> str:
    """It goes through a link in TM_HOME, so a file that gets committed holds no path of this computer.

    `|| true` keeps a missing tm from blocking the prompt, as exit 127 does in Gemini CLI.
    """
    program = '"${TM_HOME:-$HOME/.timemachine}/bin/tm"'
    if scope == USER and home.environ.get("TM_HOME"):  # An agent started from a desktop has no such variable.
        program = f"TM_HOME={shlex.quote(home.path)} {shlex.quote(str(_launcher(home)))}"
    return f"{program} hook run {agent.name} 2>/dev/null || true"


def install(names: list[str], scope: str, root: str | None, environ: Mapping[str, str]) -> Edits:
    home = Home(environ)
    if not (names := names or present_agents(environ)):
        raise UsageError(
            "No agent was found on this computer.", f"Name one with --agent: {', '.join(NAMES)}."
        )
    program = Path(sys.argv[0]) if Path(sys.argv[0]).name == "tm" else Path(sys.executable).with_name("tm")
    if not program.is_file():
        raise TmError("The tm program cannot be found.", "Install it with pip or pipx, and run that.")
    files = [
        (agent, path := _settings_file(home, agent, scope, root), _read(path))
        for agent in map(adapter, names)
    ]
    os.makedirs(home.path, 0o700, exist_ok=True)
    _launcher(home).parent.mkdir(exist_ok=True)
    (draft := _launcher(home).with_name(f"tm.{os.getpid()}")).symlink_to(program.resolve())
    draft.replace(_launcher(home))
    done = []
    for agent, path, before in files:
        settings = agent.empty_settings() | before
        hooks = settings["hooks"] = dict(settings.get("hooks") or {})
        for event, kind in agent.events.items():
            entry, entries = agent.entry(kind, _command(home, agent, scope), _SECONDS), hooks.get(event) or []
            others = _without_ours(entries)
            # Left in its place if it is there, since Codex approves a hook by its position too.
            hooks[event] = (
                entries if entry in entries and len(entries) == len(others) + 1 else [*others, entry]
            )
        done.append(Edited(agent.name, scope, str(path), _write(path, before, settings), agent.needs))
    return Edits(done)


def uninstall(names: list[str], scopes: list[str], root: str | None, environ: Mapping[str, str]) -> Edits:
    home = Home(environ)
    done = []
    for agent in map(adapter, names or NAMES):
        for scope in scopes:
            path = _settings_file(home, agent, scope, root)
            if not path.is_file() or b" hook run " not in path.read_bytes():
                continue
            before = _read(path)
            hooks = before.get("hooks") or {}
            trimmed = {event: _without_ours(e) if isinstance(e, list) else e for event, e in hooks.items()}
            kept = {
                event: entries for event, entries in trimmed.items() if entries or entries == hooks[event]
            }
            settings = {
                key: kept if key == "hooks" else value
                for key, value in before.items()
                if key != "hooks" or kept
            }
            done.append(Edited(agent.name, scope, str(path), _write(path, before, settings)))
    return Edits(done)


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(inner, list) and inner:
            kept += [entry | {"hooks": rest}] if (rest := _without_ours(inner)) else []
        elif not _OURS.fullmatch(text_of(entry, "command")):
            kept.append(entry)
    return kept


def _read(path: Path) -> Json:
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


def _write(path: Path, before: Json, settings: Json) -> bool:
    """Through a link, keeping the file's permissions and indentation."""
    if settings == before:
        return False
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    indent = re.search(rb"\n([ \t]+)", real.read_bytes()) if real.exists() else None
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    draft = real.with_name(f".{real.name}.{os.getpid()}")
    try:
        draft.touch(0o600 if real.exists() else 0o666)
        write_durably(str(draft), text.encode(errors="backslashreplace"))
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
    return True


def status(
    project: Project | None,
    environ: Mapping[str, str],
    names: list[str] | None = None,
    scopes: list[str] | None = None,
) -> HookStatus:
    home = Home(environ)
    root = project.root if project else None
    recorded = sessions.newest_first(project.store) if project else []
    found, problems = [], []
    for agent in map(adapter, names or NAMES):
        files = []
        for path in dict.fromkeys(
            _settings_file(home, agent, scope, root) for scope in scopes or (USER, PROJECT)
        ):
            try:
                settings = _read(path)
            except (TmError, OSError):
                problems += [f"{path} cannot be read as JSON."] * (
                    os.access(path, os.R_OK) and b" hook run " in path.read_bytes()
                )
                continue
            hooks = settings.get("hooks") or {}
            ours = [
                event
                for event in agent.events
                if _without_ours(hooks.get(event) or []) != (hooks.get(event) or [])
            ]
            files += [str(path)] * bool(ours)
            if ours and len(ours) < len(agent.events):
                problems.append(f"{path} has only some of tm's hooks; run tm hook install.")
            if settings.get("disableAllHooks"):
                problems.append(f"{path} sets disableAllHooks.")
        seen = next((session.last_seen for session in recorded if session.agent == agent.name), None)
        found.append(
            AgentHooks(
                agent.name, bool(files), files, bool(seen), seen, agent.needs if files and not seen else None
            )
        )
    if any(hooks.installed for hooks in found) and not os.access(_launcher(home), os.X_OK):
        problems.append("The tm that the hooks call is gone; run tm hook install.")
    try:
        preferences.load(home.path)
    except ConfigError as error:
        problems.append(f"{error.message} The defaults hold meanwhile, and gc does not run.")
    if root and (failure := hook_failures.latest(root, environ)):
        problems.append(
            f"A hook failed ({when(failure.time)}): {failure.summary} (traceback: {failure.path})"
        )
    return HookStatus(found, problems, mailbox.waiting(project.store, Audience.USER) if project else [])
