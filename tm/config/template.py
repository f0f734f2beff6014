"""The timemachine.yml that `tm init` writes."""

import json
from textwrap import indent

from tm.config.keys import Section, layout
from tm.model.settings import KEYS, Settings

_HEAD = """\
# How Time Machine checks this project. After a change, run `tm init` to approve it.
version: 1
"""


def first_file(settings: Settings, *, builds_only: bool) -> str:
    """The text of a new file: every key that has a comment, with its value in `settings`."""
    comments = {field: key.comment for field, key in KEYS.items() if key.comment}
    if builds_only:
        comments["command"] += "; no tests were found, so PASS means it builds"
    return _HEAD + _section(layout(), settings, comments)


def _section(section: Section, settings: Settings, comments: dict[str, str]) -> str:
    text = ""
    for name, below in section.items():
        if isinstance(below, dict):
            if body := _section(below, settings, comments):
                text += f"{name}:\n{indent(body, '  ')}"
        elif below in comments:
            text += _entry(name, below, getattr(settings, below), comments[below])
    return text


def _entry(name: str, field: str, value: object, comment: str) -> str:
    form = KEYS[field].form
    written = value if form == "choice" else json.dumps(value, ensure_ascii=False)
    if form == "command":  # A command is too long to share its line.
        return f"# {comment}.\n{name}: {written}\n"
    return f"{name}: {written}  # {comment}\n"
