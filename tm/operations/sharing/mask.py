"""Redact and shorten text for an export. Every format is made from text that has been through here."""

import os
import re
from dataclasses import dataclass, field

from tm.changes.patches import readable
from tm.model.patch import FilePatch, both_names
from tm.model.results import IN_JSON_IF_SET
from tm.model.text import inert
from tm.project.project import Project
from tm.secrets.outgoing import NOT_SHOWN, Level, Policy

_HEAD, _TAIL = 20, 8
_WIDTH = 300


@dataclass(frozen=True)
class ShownFile:
    path: str
    status: str
    added: int
    removed: int
    patch: str
    """From the first `@@` on, or a word on why there is none."""
    former_path: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    """Where it was before, if it was renamed."""

    @property
    def title(self) -> str:
        return both_names(self.former_path, self.path)


class Mask:
    def __init__(self, project: Project, whole: bool) -> None:
        """Make a mask. With `whole`, nothing is cut and paths stay, but secrets are still redacted."""
        self._whole = whole
        self._policy = Policy(project.root, project.store, project.settings, Level.SHOWN)
        home = project.home.user_folder
        spellings = sorted(
            {home.rstrip("/"), os.path.realpath(home).rstrip("/")} - {""}, key=len, reverse=True
        )
        # Claude Code writes paths into its own folder names with dashes.
        spellings += [path.replace("/", "-") for path in spellings if path.count("/") > 1]
        self._home = re.compile("|".join(rf"{re.escape(path)}(?!\w)" for path in spellings) or "(?!)")

    def text(self, text: str) -> str:
        """Redact a text, and write the user's home folder as `~`."""
        text = self._policy.text(text).replace("\r\n", "\n")
        return inert(text if self._whole else self._home.sub("~", text))

    def contents(self, text: str) -> str:
        """Mask a text, and cut its middle and its long lines."""
        lines = self.text(text).split("\n")
        if self._whole:
            return "\n".join(lines)
        if len(lines) > _HEAD + _TAIL + 1:
            lines = [*lines[:_HEAD], f"… {len(lines) - _HEAD - _TAIL:,} lines cut …", *lines[-_TAIL:]]
        return "\n".join(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…" for line in lines)

    def file(self, file: FilePatch) -> ShownFile:
        patch = NOT_SHOWN if self._policy.hides(file) else self.contents(readable(file))
        path, former = (self.text(each).replace("\n", "\\n") for each in (file.path, file.former_path))
        renamed_from = former if file.status == "renamed" else None
        return ShownFile(path, file.status, file.added, file.removed, patch, renamed_from)
