"""Put a user's words into Markdown so that they stay words."""

import re

from tm.model.text import inert


def code(text: str) -> str:
    """Quote text as one line of code, in which nothing is a link, a mention, a tag or a table cell's end."""
    line = " ".join(inert(text).split()).replace("|", "\u2223")
    fence = _longer_than_any_in(line, 1)
    if "`" in line:
        return f"{fence} {line} {fence}"
    return f"{fence}{line}{fence}" if line else ""


def block(text: str, language: str = "text") -> str:
    fence = _longer_than_any_in(text, 3)
    return f"{fence}{language}\n{inert(text.replace(chr(13) + chr(10), chr(10))).rstrip()}\n{fence}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
