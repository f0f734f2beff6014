"""Read a shell command from YAML, refusing one that would not run as it looks."""

import re
import unicodedata
from itertools import pairwise

from yaml.nodes import Node, ScalarNode, SequenceNode

from tm.config.nodes import InvalidValueError, typed_text
from tm.model.settings import ConfigKey

MAX_COMMAND_BYTES = 50_000
_WRAP_COLUMN = 80
_ENDS_UNFINISHED = r"(&&|[|;\\]| -m| run| exec| install| then| do)\s*$"
_STARTS_AS_A_SEQUEL = r"\s*(&&|[|-])"
_STARTS_A_CHECK = r"\s*(\.(venv)?/|(p?npm|npx|yarn|bun|node|pytest|python3?|uv|cargo|go|make|mvn|(ba)?sh)\b)"
# An opening curly quote, a no-break space between words, or a long dash in place of an option's hyphen.
_PASTED_CHARACTER = "\\A[\u201c\u2018]|(?<=\\S)\u00a0(?=\\S)|(?<= )[\u2013\u2014](?=\\w)"


def read_command(node: Node, key: ConfigKey) -> str:
    """The command's text, or nothing if it holds only comments and semicolons."""
    name = key.name
    if isinstance(node, SequenceNode):
        raise InvalidValueError(
            node, f"{name} must be text, not a list. For several commands write '{name}: |'."
        )
    text = typed_text(node, name)
    assert isinstance(node, ScalarNode)
    if _joins_separate_commands(node):
        raise InvalidValueError(
            node, f"{name} spans lines. Start it with '|' for one command a line, or '>' to join them."
        )
    if _loses_commands_to_a_comment(node):
        raise InvalidValueError(
            node, f"{name}: YAML drops everything from ' #' on. Put the command in quotes."
        )
    if pasted := re.search(_PASTED_CHARACTER, text):
        what = unicodedata.name(pasted[0]).lower()
        raise InvalidValueError(
            node, f"{name} holds a pasted {what}, which a shell takes as part of a word. Retype it."
        )
    if len(text.encode()) > MAX_COMMAND_BYTES:
        raise InvalidValueError(node, f"{name} is longer than 50 kB. Move it into a script.")
    has_command = any(line.strip(" \t;") and not line.lstrip().startswith("#") for line in text.split("\n"))
    return text if has_command else ""


def _loses_commands_to_a_comment(node: ScalarNode) -> bool:
    """Whether what YAML took for a comment looks like more of the command: `echo issue #12 && false`."""
    rest_of_file = (node.end_mark.buffer or "")[node.end_mark.pointer :]
    return not node.style and bool(re.match(r" +#\S.*(&&|[;|])", rest_of_file))


def _joins_separate_commands(node: ScalarNode) -> bool:
    """Whether the value has a line break that may have been meant to start a second command.

    Unless a value starts with `|`, YAML joins its lines. A second command would become arguments of the
    first, and the check could pass without running it. With `>` the user has asked for the joining.
    """
    if node.style in ("|", ">"):
        return False
    start, end = node.start_mark, node.end_mark
    lines = (start.buffer or "")[(start.pointer or 0) - start.column : end.pointer].splitlines()
    return not all(_is_harmless_break(before, after) for before, after in pairwise(lines))


def _is_harmless_break(before: str, after: str) -> bool:
    """Whether YAML's reading of these two neighbouring lines is clearly what their writer meant."""
    if not before.strip() or not after.strip():
        return True  # YAML keeps a blank line as a line break.
    if re.search(_ENDS_UNFINISHED, before) or re.match(_STARTS_AS_A_SEQUEL, after):
        return True
    return _was_wrapped_by_a_library(before) and not re.match(_STARTS_A_CHECK, after)


def _was_wrapped_by_a_library(line: str) -> bool:
    """Whether the line ends where a YAML library would break it: at the first space past column 80."""
    return len(line.rpartition(" ")[0]) <= _WRAP_COLUMN < len(line)
