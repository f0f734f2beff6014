"""What may leave in an export. Every format is made from text that has been through here."""

import os
import re
from typing import NamedTuple

from tm.changes.patches import readable
from tm.model.patch import FilePatch
from tm.model.text import inert
from tm.project.project import Project
from tm.secrets import known_secrets
from tm.secrets.classifier import Classifier
from tm.secrets.redaction import MARK
from tm.secrets.secret_patches import is_of_secret

_HEAD, _TAIL = 20, 8
_WIDTH = 300
# The middle of a key, where a patch shows neither its first line nor its last.
_KEY_BODY = re.compile(
    r"""(?m)^([ +-]?[ \t"']*)(?![0-9a-f]{60})[A-Za-z0-9+/]{60,}={0,2}(?=(\\n)?["' ,+]*$)"""
)


class ShownFile(NamedTuple):
    path: str
    status: str
    added: int
    removed: int
    patch: str
    """From the first `@@` on, or a word on why there is none."""


class Mask:
    def __init__(self, project: Project, whole: bool) -> None:
        """With `whole`, nothing is cut and paths stay. Secrets are redacted either way."""
        self._whole = whole
        self._redact = known_secrets.redactor(project.root, project.store, project.settings.plain)
        self._classifier = Classifier(project.settings)
        home = project.home.user_folder
        spellings = sorted(
            {home.rstrip("/"), os.path.realpath(home).rstrip("/")} - {""}, key=len, reverse=True
        )
        # Claude Code writes paths into its own folder names with dashes.
        spellings += [path.replace("/", "-") for path in spellings if path.count("/") > 1]
        self._home = re.compile("|".join(rf"{re.escape(path)}(?!\w)" for path in spellings) or "(?!)")

    def text(self, text: str) -> str:
        text = _KEY_BODY.sub(rf"\1{MARK}", self._redact(text)).replace("\r\n", "\n")
        return inert(text if self._whole else self._home.sub("~", text))

    def contents(self, text: str) -> str:
        lines = self.text(text).split("\n")
        if self._whole:
            return "\n".join(lines)
        if len(lines) > _HEAD + _TAIL + 1:
            lines = [*lines[:_HEAD], f"… {len(lines) - _HEAD - _TAIL:,} lines cut …", *lines[-_TAIL:]]
        return "\n".join(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…" for line in lines)

    def file(self, file: FilePatch) -> ShownFile:
        hidden = is_of_secret(self._classifier, file.path, readable(file))
        patch = "(a secret file: not shown)" if hidden else self.contents(readable(file))
        return ShownFile(
            self.text(file.path).replace("\n", "\\n"), file.status, file.added, file.removed, patch
        )
