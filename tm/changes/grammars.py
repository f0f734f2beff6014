"""Choose a file's grammar, and say whether the file parses."""

import ast
import json
import posixpath
import tomllib
import warnings
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_BYTES = 1_000_000
"""Larger files are generated ones, and are not parsed."""

SCRIPTS = ("javascript", "typescript", "tsx")
_LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
_STRICT_JSON = ("package.json", "package-lock.json", "composer.json")
_LENIENT_JSON = ("config", "rc.json", ".vscode/", "devcontainer", "deno", "turbo", "biome", "settings")


def language_of(path: str) -> str:
    """Name a file's grammar, or give the empty string."""
    return _LANGUAGES.get(posixpath.splitext(path)[1], "")


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def parse(language: str, data: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(_grammar(language)).parse(data).root_node


def parses(path: str, data: bytes) -> bool | None:
    """Say whether a file parses, or give None where that cannot be told."""
    language = language_of(path)
    if len(data) > MAX_BYTES:
        return None
    try:
        if language == "python":
            return _python_parses(data)
        return not parse(language, data).has_error if language else _data_parses(path, data)
    except (RecursionError, MemoryError):
        return None


def _python_parses(data: bytes) -> bool | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(data)
    except IndentationError:
        return False
    except (SyntaxError, ValueError):
        # The project's Python may be newer or older than ours. The grammar knows them all.
        return False if parse("python", data).has_error else None
    return True


def _data_parses(path: str, data: bytes) -> bool | None:
    import yaml

    try:
        if path.endswith(".json"):
            json.loads(data)
        elif path.endswith(".toml"):
            tomllib.loads(data.decode("utf-8-sig"))
        elif path.endswith((".yml", ".yaml")):
            list(yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        else:
            return None
    except (ValueError, yaml.YAMLError):
        is_template = any(sign in data for sign in (b"{{", b"{%", b"<%"))
        may_be_lenient = path.endswith(".json") and not path.endswith(_STRICT_JSON)
        if may_be_lenient and (
            any(part in path for part in _LENIENT_JSON) or b"// " in data or b"/*" in data
        ):
            return None
        return None if is_template else False
    return True
