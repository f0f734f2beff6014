"""Read timemachine.yml. Values are taken as typed, so `command: true` is the program `true`."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tm.config.globs import Globs
from tm.config.keys import KEYS
from tm.model.errors import ConfigError
from tm.model.settings import FILE_NAME, Settings

MAX_BYTES = 1_000_000
_MAX_NODES = 5_000
_MAX_DEPTH = 20
_MAX_COMMAND_BYTES = 50_000
_WRAP_COLUMN = 80
_CONTINUES = r"(&&|[|;\\]| -m| run| exec| install| then| do)\s*$"
_STARTS_A_CHECK = r"\s*(\.(venv)?/|(p?npm|npx|yarn|bun|node|pytest|python3?|uv|cargo|go|make|mvn|(ba)?sh)\b)"
_SECTIONS = ("verify", "capture", "config")


class _InvalidError(Exception):
    def __init__(self, node: Node, problem: str) -> None:
        self.line = node.start_mark.line + 1
        self.problem = problem


def parse(source: bytes) -> Settings:
    if len(source) > MAX_BYTES:
        raise ConfigError(f"{FILE_NAME} is larger than 1 MB.", "It should be a few lines of settings.")
    try:
        _refuse_surprises(source)
        return _settings(yaml.compose(source, yaml.SafeLoader))
    except _InvalidError as error:
        raise _error(error.line, error.problem) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        line = source[: error.position].count(b"\n") + 1
        raise _error(line, "a character here is not text. Save the file as UTF-8.") from None


def _error(line: int, problem: str) -> ConfigError:
    return ConfigError(f"{FILE_NAME} line {line}: {problem}", "Fix the file, then run tm init.")


def _syntax_error(error: yaml.MarkedYAMLError) -> ConfigError:
    unclosed = error.context and "while scanning" in error.context
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    assert mark
    lines = (mark.buffer or "").splitlines()
    key = re.match(r"\s*(\w+)\s*:", lines[mark.line]) if mark.line < len(lines) else None
    if "'\\t'" in str(error.problem):
        advice = "Indent with spaces, not tabs."
    else:
        advice = "Check the indentation, and put quotes around a value that holds ': ' or starts with a sign."
    return _error(mark.line + 1, f"{key[1] + ': ' if key else ''}{error.problem}. {advice}")


def _refuse_surprises(source: bytes) -> None:
    """Bound the document before building it, and catch values that YAML would quietly cut."""
    depth = 0
    for count, event in enumerate(yaml.parse(source, yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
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
    for section, body in _pairs(root, "", ["version", *_SECTIONS]):
        if section == "version":
            if not _is_empty(body) and _text(body, "version") not in ("1", "1.0"):
                raise _InvalidError(body, "version: this tm reads version 1 only.")
            continue
        names = [key.split(".")[1] for key in KEYS if key.startswith(f"{section}.")]
        for name, node in _pairs(body, section, names):
            field = KEYS[key := f"{section}.{name}"]
            if not _is_empty(node):
                values[field], nodes[field] = _READERS[field](node, key), node
    settings = Settings(**values)
    if settings.sandbox == "container" and not settings.image:
        raise _InvalidError(nodes["sandbox"], "verify.sandbox: container needs verify.image.")
    return settings


def _pairs(node: Node | None, section: str, valid: list[str]) -> Iterator[tuple[str, Node]]:
    if node is None or _is_empty(node):
        return
    if not isinstance(node, MappingNode):
        raise _InvalidError(
            node, f"{section or 'the file'} must hold 'key: value' lines, with keys from: {', '.join(valid)}."
        )
    seen: dict[str, int] = {}
    for key, value in node.value:
        name = _text(key, section or "a key")
        full = f"{section}.{name}".lstrip(".")
        if name in seen:
            raise _InvalidError(key, f"{full} is given twice (first on line {seen[name]}).")
        if name not in valid:
            raise _InvalidError(key, f"unknown key {full}. {_nearest(name, section, valid)}")
        seen[name] = key.start_mark.line + 1
        yield name, value


def _nearest(name: str, section: str, valid: list[str]) -> str:
    for key in KEYS:
        home, known = key.split(".")
        if known.lower() == name.lower() and home != section:
            return f"Did you mean {key}? Indent it under '{home}:'."
    by_lower = {known.lower(): known for known in valid}
    (best,) = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    return f"Did you mean {by_lower[best]}?"


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())


def _text(node: Node, key: str) -> str:
    if not isinstance(node, ScalarNode):
        raise _InvalidError(node, f"{key} must be text. Quote a value that starts with '[' or '{{'.")
    if re.search("[\0\ud800-\udfff]", node.value):
        raise _InvalidError(node, f"{key} holds a character that is not text.")
    return str(node.value).strip()


def _command(node: Node, key: str) -> str:
    if isinstance(node, SequenceNode):
        raise _InvalidError(node, f"{key} must be text, not a list. For several commands write '{key}: |'.")
    text = _text(node, key)
    assert isinstance(node, ScalarNode)
    if node.style not in ("|", ">") and _has_unclear_break(node):
        raise _InvalidError(
            node, f"{key} spans lines. Start it with '|' for one command a line, or '>' to join them."
        )
    if not node.style and re.match(
        r" +#\S.*(&&|[;|])", (node.end_mark.buffer or "")[node.end_mark.pointer :]
    ):
        raise _InvalidError(node, f"{key}: YAML drops everything from ' #' on. Put the command in quotes.")
    if odd := re.search("\\A[\u201c\u2018]|(?<=\\S)\u00a0(?=\\S)|(?<= )[\u2013\u2014](?=\\w)", text):
        what = unicodedata.name(odd[0]).lower()
        raise _InvalidError(
            node, f"{key} holds a pasted {what}, which a shell takes as part of a word. Retype it."
        )
    if len(text.encode()) > _MAX_COMMAND_BYTES:
        raise _InvalidError(node, f"{key} is longer than 50 kB. Move it into a script.")
    has_command = any(line.strip(" \t;") and not line.lstrip().startswith("#") for line in text.split("\n"))
    return text if has_command else ""


def _has_unclear_break(node: ScalarNode) -> bool:
    """YAML joins the lines, which would turn a second command into arguments of the first."""
    start, end = node.start_mark, node.end_mark
    lines = (start.buffer or "")[(start.pointer or 0) - start.column : end.pointer].splitlines()
    for before, after in pairwise(lines):
        if (
            not before.strip()
            or not after.strip()
            or re.search(_CONTINUES, before)
            or re.match(r"\s*(&&|[|-])", after)
        ):
            continue
        # A YAML library breaks the line at the first space past a column, and nowhere else.
        by_a_library = len(before.rpartition(" ")[0]) <= _WRAP_COLUMN < len(before)
        if not by_a_library or re.match(_STARTS_A_CHECK, after):
            return True
    return False


def _number(node: Node, key: str) -> float:
    text = _text(node, key)
    if not re.fullmatch(r"\+?\d[\d_]{0,8}(\.\d+)?", text, re.ASCII) or not float(text.replace("_", "")):
        raise _InvalidError(node, f"{key} must be a plain number above 0, not '{text[:40]}'.")
    number = float(text.replace("_", ""))
    return int(number) if number.is_integer() else number


def _choice(*choices: str) -> Callable[[Node, str], str]:
    def read(node: Node, key: str) -> str:
        text = _text(node, key)
        if text.lower() not in choices:
            raise _InvalidError(node, f"{key} must be one of {', '.join(choices)}, not '{text[:40]}'.")
        return text.lower()

    return read


def _flag(node: Node, key: str) -> bool:
    return _choice("true", "false", "yes", "no", "on", "off")(node, key) in ("true", "yes", "on")


def _list(node: Node, key: str) -> tuple[str, ...]:
    if isinstance(node, SequenceNode):
        return tuple(_text(item, key) for item in node.value if not _is_empty(item))
    text = _text(node, key)
    if re.search(r"[,\n]|^-\S| -\S", text):
        raise _InvalidError(node, f"{key} looks like several values. Write a list: [one, two].")
    return (text,)


def _globs(node: Node, key: str) -> tuple[str, ...]:
    patterns = tuple(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in _list(node, key))
    for pattern in patterns:
        if re.search(r"\\\w|\\$|^~/|(^|/)\.\.(/|$)", pattern):
            raise _InvalidError(node, f"{key}: '{pattern}' must be inside the project, written with '/'.")
    try:
        Globs(patterns).match("probe")
    except (ValueError, re.error) as error:
        raise _InvalidError(node, f"{key}: {error}.") from None
    return patterns


def _host_paths(node: Node, key: str) -> tuple[str, ...]:
    paths = _list(node, key)
    for path in paths:
        if not path.startswith(("/", "~/")):
            raise _InvalidError(node, f"{key}: '{path}' must start with / or ~/.")
    return paths


def _names(node: Node, key: str) -> tuple[str, ...]:
    names = _list(node, key)
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
            raise _InvalidError(node, f"{key} lists key names only, like NODE_ENV.")
    return names


_READERS: dict[str, Callable[[Node, str], object]] = {
    "setup": _command,
    "command": _command,
    "timeout": _number,
    "network": _choice("allow", "deny"),
    "sandbox": _choice("auto", "bubblewrap", "sandbox-exec", "container", "none"),
    "image": _text,
    "read_paths": _host_paths,
    "registry_auth": _flag,
    "tests": _globs,
    "max_file_mb": _number,
    "include": _globs,
    "exclude": _globs,
    "config_files": _globs,
    "plain": _names,
}
