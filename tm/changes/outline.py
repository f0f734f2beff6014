"""What a source file defines, uses, calls and imports. Lines count from 0."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

Scope = tuple[str, ...]
"""The functions and classes around a place, outermost first. The name of a nameless one starts with `<`."""


class Role(Enum):
    FUNCTION = auto()
    CLASS = auto()
    VARIABLE = auto()
    IMPORT = auto()


class Definition(NamedTuple):
    name: str
    scope: Scope
    role: Role
    line: int
    lines: range
    """The whole of it, with its body."""


class Mention(NamedTuple):
    name: str
    scope: Scope
    line: int
    receiver: str | None = None
    """The `a` of `a.name`. It is empty if that is no plain name, and None if there is no dot."""
    is_guarded: bool = False
    """Whether the program may survive the name's absence, as it does inside `try`."""


class CallSite(NamedTuple):
    callee: Mention
    lines: range
    arguments: bytes
    """Without spacing, quotes and commas, which a formatter may change."""
    size: int | None
    """The number of arguments, unless some are spread."""
    keywords: tuple[str, ...]
    result: str
    """The variable that takes the result, if any."""


class Signature(NamedTuple):
    name: str
    """A constructor has the name of its class."""
    scope: Scope
    """The scope of its body."""
    lines: range
    parameters: tuple[str, ...]
    sizes: range
    """The numbers of arguments that it accepts."""


class Import(NamedTuple):
    module: str
    name: str
    """Empty for the module itself, and `*` for all that it has."""
    alias: str
    line: int
    is_guarded: bool


@dataclass
class Outline:
    language: str
    is_sound: bool = False
    """Whether a grammar read all of it."""
    is_open: bool = False
    """Whether it may have names that are not listed, as it does after `import *`."""
    definitions: list[Definition] = field(default_factory=list)
    members: list[Mention] = field(default_factory=list)
    """The methods and attributes that it defines."""
    exports: list[Mention] = field(default_factory=list)
    uses: list[Mention] = field(default_factory=list)
    calls: list[CallSite] = field(default_factory=list)
    signatures: list[Signature] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    returns: dict[Scope, set[str]] = field(default_factory=dict)
    """The shapes that each function returns, where its text shows them."""
    classes: set[Scope] = field(default_factory=set)
    bound: set[tuple[Scope, str]] = field(default_factory=set)

    def scope_of(self, use: Mention) -> Scope | None:
        """Find the scope that defines a plain name, as seen from where it is used."""
        for depth in range(len(use.scope), -1, -1):
            scope = use.scope[:depth]
            is_hidden = scope in self.classes and scope != use.scope and self.language == "python"
            if (scope, use.name) in self.bound and not is_hidden:
                return scope
        return None

    def around(self, lines: range) -> list[Definition]:
        """List the functions and classes that share a line with these, or that hold this empty place."""
        return [d for d in self.definitions if d.role in (Role.FUNCTION, Role.CLASS) and meet(d.lines, lines)]


def meet(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
