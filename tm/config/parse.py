"""Read timemachine.yml. Values are taken as typed, so `command: true` is the program `true`."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.nodes import MappingNode, Node

from tm.config.forms import FORMS
from tm.config.keys import Section, layout
from tm.config.nodes import InvalidValueError, is_empty, typed_text
from tm.model.errors import ConfigError
from tm.model.settings import FILE_NAME, KEYS, Settings

MAX_BYTES = 1_000_000
VERSIONS = ("1", "1.0")
_MAX_NODES = 5_000
_MAX_DEPTH = 20
_LEFT_BY_PASTING = {
    r" *(\w+:|-)?\u00a0": "a no-break space where YAML needs a plain one: retype it",
    "```": "a Markdown code fence: remove it",
}


def parse(source: bytes) -> Settings:
    """The settings in the file's bytes. Anything unclear is a `ConfigError` that names its line."""
    if len(source) > MAX_BYTES:
        raise ConfigError(f"{FILE_NAME} is larger than 1 MB.", "It should be a few lines of settings.")
    try:
        _refuse_surprises(source)
        return _settings(yaml.compose(source, yaml.SafeLoader))
    except InvalidValueError as error:
        raise _error(error.line, error.problem + _paste_note(source)) from None
    except yaml.MarkedYAMLError as error:
        line, problem = _syntax_problem(error)
        raise _error(line, problem + _paste_note(source)) from None
    except yaml.reader.ReaderError as error:
        line = source[: error.position].count(b"\n") + 1
        raise _error(line, "a character here is not text. Save the file as UTF-8.") from None


def _error(line: int, problem: str) -> ConfigError:
    return ConfigError(f"{FILE_NAME} line {line}: {problem}", "Fix the file, then run tm init.")


def _paste_note(source: bytes) -> str:
    """A sentence on what pasting from a web page or a chat left in an invalid file, if anything."""
    for number, line in enumerate(source.decode("utf-8-sig", errors="replace").splitlines(), 1):
        for pattern, what in _LEFT_BY_PASTING.items():
            if re.match(pattern, line):
                return f" Line {number} has {what}."
    return ""


def _syntax_problem(error: yaml.MarkedYAMLError) -> tuple[int, str]:
    """The line that YAML complains of, and the complaint with that line's key and the likely fix."""
    unclosed = error.context and "while scanning" in error.context
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    assert mark
    lines = (mark.buffer or "").splitlines()
    key = re.match(r"\s*(\w+)\s*:", lines[mark.line]) if mark.line < len(lines) else None
    if "'\\t'" in str(error.problem):
        advice = "Indent with spaces, not tabs."
    else:
        advice = "Check the indentation, and put quotes around a value that holds ': ' or starts with a sign."
    return mark.line + 1, f"{key[1] + ': ' if key else ''}{error.problem}. {advice}"


def _refuse_surprises(source: bytes) -> None:
    """Refuse a document that is too large to build, or in which YAML would quietly cut a value."""
    depth = 0
    for count, event in enumerate(yaml.parse(source, yaml.SafeLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        line = event.start_mark.line + 1 if event.start_mark else 1
        if count > _MAX_NODES or depth > _MAX_DEPTH:
            raise _error(line, "too many values, or nested too deeply.")
        if isinstance(event, yaml.AliasEvent):
            raise _error(line, f"aliases are not supported. If *{event.anchor} is a glob, quote it.")
        if getattr(event, "tag", None) or getattr(event, "anchor", None):
            raise _error(line, "YAML drops a leading '!' or '&'. Put the value in quotes, or remove it.")


def _settings(root: Node | None) -> Settings:
    values: dict[str, Any] = {}
    nodes: dict[str, Node] = {}
    for field, node in _given(root, "", {"version": "version", **layout()}):
        if field == "version":
            if typed_text(node, "version") not in VERSIONS:
                raise InvalidValueError(node, "version: this tm reads version 1 only.")
        else:
            key = KEYS[field]
            values[field], nodes[field] = FORMS[key.form].read(node, key), node
    settings = Settings(**values)
    if settings.sandbox == "container" and not settings.image:
        raise InvalidValueError(nodes["sandbox"], "verify.sandbox: container needs verify.image.")
    return settings


def _given(node: Node | None, path: str, section: Section) -> Iterator[tuple[str, Node]]:
    """Each field that has a value in this section or below it, with the value's node."""
    for name, value in _pairs(node, path, list(section)):
        below = section[name]
        if isinstance(below, dict):
            yield from _given(value, _dotted(path, name), below)
        elif not is_empty(value):
            yield below, value


def _pairs(node: Node | None, path: str, valid: list[str]) -> Iterator[tuple[str, Node]]:
    """The names and values of a mapping, refusing a name that is unknown or repeated."""
    if node is None or is_empty(node):
        return
    if not isinstance(node, MappingNode):
        raise InvalidValueError(
            node, f"{path or 'the file'} must hold 'key: value' lines, with keys from: {', '.join(valid)}."
        )
    seen: dict[str, int] = {}
    for key, value in node.value:
        name = typed_text(key, path or "a key")
        if name in seen:
            raise InvalidValueError(
                key, f"{_dotted(path, name)} is given twice (first on line {seen[name]})."
            )
        if name not in valid:
            raise InvalidValueError(
                key, f"unknown key {_dotted(path, name)}. {_suggestion(name, path, valid)}"
            )
        seen[name] = key.start_mark.line + 1
        yield name, value


def _dotted(path: str, name: str) -> str:
    return f"{path}.{name}".lstrip(".")


def _suggestion(name: str, path: str, valid: list[str]) -> str:
    """Name the key that was probably meant: one of this name in another section, else the most alike."""
    for key in KEYS.values():
        home, _, known = key.name.rpartition(".")
        if known.lower() == name.lower() and home != path:
            move = f"Indent it under '{home}:'." if home else "Do not indent it."
            return f"Did you mean {key.name}? {move}"
    by_lower = {known.lower(): known for known in valid}
    (best,) = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    return f"Did you mean {by_lower[best]}?"
