"""Make what an agent said and did fit to be stored: without secrets, and of a bounded size."""

import os
import re
from collections.abc import Iterator
from typing import Any

from tm.agents.base import text_of
from tm.model.text import storable
from tm.project.project import Project
from tm.secrets.names import is_secret_name
from tm.secrets.outgoing import Level, Policy
from tm.secrets.redaction import MARK

_PATH_KEYS = ("file_path", "path", "absolute_path", "notebook_path", "dir_path", "target_file")
_SUBJECT_KEYS = ("command", *_PATH_KEYS, "pattern", "url", "query", "description", "prompt")
_PATCHED = r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)$"
_MATCH_IN = r"(?m)^(?:\w+: )?([^\s:]{1,500}):(?=.)"
_HEAD, _TAIL = 8000, 4000
_SUBJECT = 1000


class Scrubber:
    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._policy = Policy(project.root, project.store, project.settings, Level.STORED)

    def text(self, text: str) -> str:
        return storable(self._policy.clipped(text, _HEAD, _TAIL))

    def call(self, given: Any, result: Any) -> tuple[str, str, str]:
        """Give what is stored of a tool call: a summary, its input and its output."""
        command = text_of(given, "command")
        patched = re.findall(_PATCHED, command) if command.startswith("*** Begin Patch") else []
        subject = ", ".join(patched) or text_of(given, *_SUBJECT_KEYS)
        hidden = self._secret_file(given, patched)
        inputs = "\n".join(_lines(given))
        if hidden:
            result = None if result is None else f"[not stored: it concerns the secret file {hidden}]"
            if patched or not command:
                inputs = subject
            elif re.search(rf"(>|\btee\b|\b(sed|perl) +-\w*i)[^;&|\n]*{re.escape(hidden)}", command):
                subject = inputs = f"[not stored: a command that may write the secret file {hidden}]"
        subject = subject.removeprefix(self._root + "/")
        output = self._without_matches_in_secrets("\n".join(_lines(result)))
        return self.text(subject)[:_SUBJECT], self.text(inputs), self.text(output)

    def _without_matches_in_secrets(self, output: str) -> str:
        """Redact the `path:line` matches that a search found in secret files, ignored ones included."""
        named = dict.fromkeys(re.findall(_MATCH_IN, output[: 2 * _HEAD] + "\n" + output[-2 * _HEAD :]))
        for path in named:
            if ("." in path or "/" in path) and self._policy.names_secret_file(path):
                output = re.sub(rf"(?m)^((?:\w+: )?{re.escape(path)}[:-]).*", rf"\1{MARK}", output)
        return output

    def _secret_file(self, given: Any, patched: list[str]) -> str | None:
        """Find a secret file that a call names: as its path, in its patch, or in its shell command."""
        named = [text_of(given, key) for key in (*_PATH_KEYS, "glob", "include")]
        several = given.get("paths") if isinstance(given, dict) else None
        named += map(str, several if isinstance(several, list) else ())
        command = text_of(given, "command")[:20_000]
        words = patched or (re.findall(r"[\w./~$*@+-]+", command) if command else [])
        for word in dict.fromkeys(filter(None, (*named, *words))):
            if self._policy.names_secret_file(word, text_of(given, "content", "new_string")):
                return os.path.basename(word)
        return None


def _lines(value: Any, name: str = "") -> Iterator[str]:
    """Write JSON as readable lines. Strings stay unescaped, so that secrets are still recognised."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, name)
    elif isinstance(value, str) and name.lower() != "key" and is_secret_name(name):
        yield f"{name}: {MARK}"
    elif value not in (None, "", False):
        text = str(value)
        if not name:
            yield text
        elif "\n" in text:
            yield f"{name}:\n{text.rstrip()}"
        else:
            yield f"{name}: {text}"
