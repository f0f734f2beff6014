"""Make what an agent said and did fit to be stored: without secrets, and of a bounded size."""

import os
import re
from collections.abc import Iterator
from itertools import islice, repeat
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
_WRITES = r"(?:>|\btee\b|\b(?:sed|perl) +-\w*i)([^;&|\n]*)"
_HEAD, _TAIL = 8000, 4000
_SUBJECT = 1000
_REACH = 20_000
"""Nothing that is this many characters, or lines, from both ends of a text is kept or looked at."""
_LONGEST_PATH, _LONGEST_NAME, _MOST_PATHS = 4096, 200, 5000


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
        inputs = _as_text(given)
        if hidden:
            result = None if result is None else f"[not stored: it concerns the secret file {hidden}]"
            if patched or not command:
                inputs = subject
            elif any(hidden in written[1] for written in re.finditer(_WRITES, command)):
                subject = inputs = f"[not stored: a command that may write the secret file {hidden}]"
        subject = subject.removeprefix(self._root + "/")
        output = self._without_matches_in_secrets(_as_text(result))
        return self.text(subject)[:_SUBJECT], self.text(inputs), self.text(output)

    def _without_matches_in_secrets(self, output: str) -> str:
        """Redact the `path:line` matches that a search found in secret files, ignored ones included."""
        if ":" not in output:
            return output
        *lines, rest = output.split("\n", _REACH)
        lines += rest.rsplit("\n", _REACH)
        near_ends = {*_within_reach(lines, range(len(lines))), *_within_reach(lines, range(len(lines))[::-1])}
        starts = {number: _label_and_rest(lines[number][:_LONGEST_PATH]) for number in near_ends}
        named = {rest.partition(":")[0] for _, rest in starts.values() if ":" in rest[:500]}
        secret = {
            path
            for path in named
            if ("." in path or "/" in path) and " " not in path and self._policy.names_secret_file(path)
        }
        if not secret:
            return output
        lengths = sorted(set(map(len, secret)))
        for number, (label, rest) in starts.items():
            for end in lengths:  # The lines around a match have a dash in place of the colon.
                if rest[end : end + 1] in (":", "-") and rest[:end] in secret:
                    lines[number] = label + rest[: end + 1] + MARK
                    break
        return "\n".join(lines)

    def _secret_file(self, given: Any, patched: list[str]) -> str | None:
        """Find a secret file that a call names: as its path, in its patch, or in its shell command."""
        named = [text_of(given, key) for key in (*_PATH_KEYS, "glob", "include")]
        several = given.get("paths") if isinstance(given, dict) else None
        named += map(str, several[:_MOST_PATHS] if isinstance(several, list) else ())
        command = text_of(given, "command")
        command = f"{command[:_REACH]} {command[_REACH:][-_REACH:]}".strip()
        content = text_of(given, "content", "new_string")[: 4 * _REACH]
        words = patched or (re.findall(r"[\w./~$*@+-]+", command) if command else [])
        for word in dict.fromkeys(filter(None, (*named, *words))):
            if len(word) <= _LONGEST_PATH and self._policy.names_secret_file(word, content):
                return os.path.basename(word)
        return None


def _within_reach(lines: list[str], numbers: range) -> Iterator[int]:
    """Yield the numbers of the lines that could be kept at one end, even if all were cut down to `MARK`."""
    length = 0
    for number in numbers:
        yield number
        if (length := length + min(len(lines[number]), len(MARK)) + 1) > _REACH:
            return


def _label_and_rest(line: str) -> tuple[str, str]:
    """Split off the `stdout: ` that `_lines` may have put before a line."""
    name, colon, rest = line.partition(": ")
    return (name + colon, rest) if colon and name.isidentifier() else ("", line)


def _as_text(value: Any) -> str:
    """Write JSON as readable lines, leaving out the middle of a great many."""
    lines = list(islice(_lines(value, backwards=False), 2 * _REACH + 1))
    if len(lines) > 2 * _REACH:
        lines[_REACH:] = list(islice(_lines(value, backwards=True), _REACH))[::-1]
    return "\n".join(lines)


def _lines(whole: Any, *, backwards: bool) -> Iterator[str]:
    """Yield a line for each value. Strings stay unescaped, so that secrets are still recognised."""
    waiting: list[Iterator[tuple[str, Any]]] = [iter([("", whole)])]
    while waiting:
        if not (entry := next(waiting[-1], None)):
            waiting.pop()
            continue
        name, value = entry[0][-_LONGEST_NAME:], entry[1]
        if isinstance(value, dict):
            waiting.append(reversed(value.items()) if backwards else iter(value.items()))
        elif isinstance(value, list):
            waiting.append(zip(repeat(name), reversed(value) if backwards else value))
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
