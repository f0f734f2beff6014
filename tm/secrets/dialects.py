"""Read a config file in every way that Node's dotenv, Python's dotenv and the shells would.

Nothing is dropped: what belongs to no key is given under the name `UNREAD` or `COMMENT`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

UNREAD, COMMENT = "(unread)", "(comment)"
_START = (
    r"""(?P<lead>[ \t]*+(?P<off>[#;][#; \t]*+)?)(?i:(?:export|set|readonly|declare -x)[ \t]++|\$env:)?"""
    r"""["']?(?P<name>[A-Za-z_][\w.-]{0,79}+)["']?[ \t]*+(?P<sign>=|:(?=[ \t"]|$))[ \t]*+"""
)
_QUOTED = r"""(?s)(["'`])((?:\\.|(?!\1)[^\\])*+)\1"""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Assignment(NamedTuple):
    name: str
    readings: list[str]
    """The likeliest comes first."""
    is_set: bool = False
    """It starts its line, and is neither commented out nor inside another value."""


def entries(text: str) -> Iterator[Assignment]:
    """Yield what each line may say. A line inside a quoted value is read too, as the quote may be a slip."""
    # PowerShell's `>>` appends UTF-16 to a file of any encoding, which leaves a NUL beside each character.
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    start_of, quoted_at = re.compile(_START).match, re.compile(_QUOTED).match
    position = quoted_until = 0
    for line in text.split("\n"):
        begins, position = position, position + len(line) + 1
        inside, start = begins < quoted_until, start_of(line)
        if not start or (start["off"] and start["sign"] == ":" and not start["name"].isupper()):
            if line := line.strip():
                yield Assignment(COMMENT if line.startswith("#") else UNREAD, [line.strip("\"'`,;")])
            continue
        rest = line[start.end() :].rstrip()
        if not rest.strip("=") and start["sign"] == "=" and not start["name"].isupper():
            yield Assignment(UNREAD, [line.strip()])  # The last line of some base64.
            continue
        quoted = quoted_at(text, begins + start.end(), position if inside or start["off"] else len(text))
        if quoted:
            quoted_until = max(quoted_until, quoted.end())
            after = text[quoted.end() : position].rstrip()
            readings = [quoted[2], re.sub(r"(?s)\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), quoted[2])]
            if after[:1].strip(" \t#;,"):  # A shell joins `'a'b` into one word.
                readings += _unquoted(rest)
        else:
            after, readings = rest.partition("#")[2], _unquoted(rest)
        yield Assignment(start["name"], readings, not inside and not start["lead"])
        if after:
            yield Assignment(COMMENT, [after])
        # A shell also takes `A=1 B=2` and `A=1; B=2`.
        for name, value in re.findall(r"""[ ;]([A-Z_][A-Z0-9_]{0,79}+)=["']?([^\s;"']+)""", rest):
            yield Assignment(name, [value])


def _unquoted(rest: str) -> list[str]:
    """Give a bare value as Python, Node and a shell read it. They end it at different places."""
    python = "" if rest.startswith("# ") else re.split(r"[ \t]#", rest, maxsplit=1)[0].rstrip()
    node = rest.partition("#")[0].rstrip()
    shell = re.sub(r"""\\(.)|["'`]""", r"\1", python.partition(";")[0])
    # The first word of a sentence is no secret, so it counts only if it has more than letters.
    first = [word for word in shell.split(maxsplit=1)[:1] if not word.isalpha()]
    return [python, node, python.strip("\"'`;,"), shell, *first]
