"""Decide from its name alone what happens to a path."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from tm.capture.once_ignored import OnceIgnored
from tm.capture.repository import Repository
from tm.capture.version_control import is_version_control
from tm.config.globs import Globs
from tm.model.reasons import Reason, Why
from tm.model.save_point import Manifest
from tm.model.settings import Settings
from tm.secrets import secret_files
from tm.secrets.classifier import Classifier


class Action(StrEnum):
    """What a save does with a path."""

    TRACKED = "tracked"
    WANTED = "wanted"
    """Named by capture.include: saved even if it looks like a secret."""
    UNTRACKED = "untracked"
    CONFIG = "config"
    ENTER = "enter"
    LEAVE_OUT = "leave out"


class Decision(NamedTuple):
    action: Action
    reason: Reason | None = None
    """Why it is left out. A folder that is entered hands this on to whatever in it nobody asked for."""


RESTORE_PREFIX = ".tm-restore-"
_DEPENDENCY_FOLDERS = frozenset(
    {
        *("node_modules", "bower_components", ".pnpm-store", ".venv", "__pycache__", "__pypackages__"),
        *(".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".terraform"),
    }
)
DEPENDENCY_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
"""Files that show a folder to be an environment or a cache, whatever its name."""
_TRACKED_LIMIT_MB = 100
_ANY_NAME = "tm-any-name"
_PLACEHOLDERS = ("/.gitignore", "/.gitkeep", "/.keep")
VERSION_CONTROL = Reason(Why.VERSION_CONTROL)

Scope = Sequence[tuple[str, Repository]]
"""The repositories around a folder, outermost first, each with its path in the project."""


class Rules:
    def __init__(self, settings: Settings, once_ignored: OnceIgnored | None = None) -> None:
        self._once_ignored = once_ignored
        self.exclude = Globs(settings.exclude)
        self._include = Globs(settings.include)
        self._picked = self._include if settings.include_secrets else Globs([])
        self.classifier = Classifier(settings)
        self._limit_mb = settings.max_file_mb

    def limit_mb(self, action: Action) -> float:
        return max(self._limit_mb, _TRACKED_LIMIT_MB) if action == Action.TRACKED else self._limit_mb

    def picks(self, path: str) -> bool:
        """Say whether capture.include has this file saved even if it looks secret."""
        if not self._picked.match(path):
            return False
        return self._picked.spells(path) if self.classifier.is_config(path) else self._picked.names(path)

    def asked_for(self, path: str, folder: bool, scope: Scope) -> bool:
        """Say whether git or capture.include wants this path, or something in it."""
        included = self._include.match(path, folder) or (folder and self._include.leads_into(path))
        return included or is_tracked(path, folder, scope)

    def decide(
        self, path: str, folder: bool, scope: Scope, inherited: Reason | None, pattern: str = ""
    ) -> Decision:
        """Decide what a save does with a path.

        `inherited` is why its folder would have been left out, and `pattern` one that is known to ignore it.
        """
        name = path.rpartition("/")[2]
        if self.exclude.match(path, folder):
            return Decision(Action.LEAVE_OUT, Reason(Why.EXCLUDED))
        if name.startswith(RESTORE_PREFIX):
            return Decision(Action.LEAVE_OUT, Reason(Why.UNFINISHED_RESTORE))
        if is_version_control(name) or inherited == VERSION_CONTROL:
            if not is_tracked(path, folder, scope):
                return Decision(Action.LEAVE_OUT, VERSION_CONTROL)
            return Decision(Action.ENTER, VERSION_CONTROL) if folder else Decision(Action.TRACKED)
        if folder:
            known = Reason(Why.DEPENDENCIES) if name in _DEPENDENCY_FOLDERS else None
            reason = inherited or known or self._ignored(path, True, scope)
            enters = not reason or self.asked_for(path, True, scope)
            return Decision(Action.ENTER if enters else Action.LEAVE_OUT, reason)
        tracked = is_tracked(path, False, scope)
        if self._once_ignored and self._once_ignored.has_work(path):
            if self.classifier.is_config(path) or secret_files.secret_by_name(path):
                self._once_ignored.see_secret(path, *scope[-1])
            if tracked and self._once_ignored.holds_tracked(path, *scope[-1]):
                tracked, inherited = False, Reason(Why.ONCE_IGNORED)
        if tracked:
            return Decision(Action.TRACKED)
        if self.picks(path):
            return Decision(Action.WANTED)
        if self.classifier.is_config(path):
            return Decision(Action.CONFIG)
        if secret_files.secret_by_name(path):
            return Decision(Action.LEAVE_OUT, Reason(Why.SECRET))
        if self._include.match(path):
            return Decision(Action.UNTRACKED)
        reason = inherited or (Reason(Why.IGNORED, pattern) if pattern else self._ignored(path, False, scope))
        return Decision(Action.LEAVE_OUT if reason else Action.UNTRACKED, reason)

    def ignores_contents(self, path: str, scope: Scope, exceptions: list[str]) -> Reason | None:
        """Give the rule that ignores all that a folder could hold, as `pgdata/*` does, without listing it.

        `exceptions` are the `!` patterns in force. A file that only keeps the folder in git does not count.
        """
        prefix, repository = scope[-1]
        pattern = repository.ignored(f"{repository.as_git_spells(path[len(prefix) :])}/{_ANY_NAME}")
        if not pattern or pattern.rpartition("/")[2] not in ("*", "**") or self._include.leads_into(path):
            return None
        wanted = [file for top, each in scope for file in each.tracked_in(path[len(top) :])]
        wanted += [line.strip() for line in exceptions if f"{path.rpartition('/')[2]}/" in line]
        if self._include.match(path, True) or not all(file.endswith(_PLACEHOLDERS) for file in wanted):
            return None
        return Reason(Why.IGNORED, pattern)

    def _ignored(self, path: str, folder: bool, scope: Scope) -> Reason | None:
        prefix, repository = scope[-1]
        if pattern := repository.ignored(path[len(prefix) :]):
            return Reason(Why.IGNORED, pattern)
        was_ignored = self._once_ignored and self._once_ignored.holds(path, folder, prefix, repository)
        return Reason(Why.ONCE_IGNORED) if was_ignored else None


def secret_paths(manifest: Manifest) -> list[str]:
    """List the config and credential files that a save left out."""
    return manifest.left_out_for(Why.CONFIG_FILE, Why.SECRET)


def is_tracked(path: str, folder: bool, scope: Scope) -> bool:
    """Say whether git tracks a file, or anything in a folder."""
    return any(repository.tracks(path[len(prefix) :], folder) for prefix, repository in scope)
