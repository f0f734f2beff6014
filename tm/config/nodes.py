"""Take text from YAML's nodes, which remember the line that each value stands on."""

import re

from yaml.nodes import Node, ScalarNode


class InvalidValueError(Exception):
    """Something is wrong at this node. `parse` turns it into a `ConfigError`."""

    def __init__(self, node: Node, problem: str) -> None:
        self.line = node.start_mark.line + 1
        self.problem = problem


def is_empty(node: Node) -> bool:
    """Whether the value is null or blank, which means the same as leaving its key out."""
    return isinstance(node, ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())


def typed_text(node: Node, name: str) -> str:
    """The value as it was typed, even where YAML would see a number or a boolean in it."""
    if not isinstance(node, ScalarNode):
        raise InvalidValueError(node, f"{name} must be text. Quote a value that starts with '[' or '{{'.")
    if re.search("[\0\ud800-\udfff]", node.value):
        raise InvalidValueError(node, f"{name} holds a character that is not text.")
    return str(node.value).strip()
