"""Take the whole fields from the two ends of a payload that is too large, or was cut short."""

import json
import re
from contextlib import suppress

from tm.agents.base import Json

_HEAD_BYTES = 1 << 20
_NAME = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')
_LAST_FIELDS = re.compile(r'(?:,\s*"\w+"\s*:\s*(?:"(?:[^"\\]|\\.)*+"|[\w.+-]++)\s*)++\}\s*\Z')
_OUTPUTS = ("tool_response", "tool_output", "error", "error_message")


def salvage(start: bytearray, end: bytes) -> Json:
    """Give the fields before the first that is cut, and the plain values at the very end."""
    found = _fields(start[:_HEAD_BYTES].decode("utf-8-sig", errors="replace"), 0)
    if last := _LAST_FIELDS.search(end.decode(errors="replace")):
        found = _fields(last[0], 0) | found
    # Without the whole input, nobody can tell whether the output is that of a secret file.
    return found | dict.fromkeys(_OUTPUTS, "[not stored: the hook's payload was too large, or cut short]")


def _fields(text: str, position: int) -> Json:
    found: Json = {}
    decoder = json.JSONDecoder()
    is_outermost = not position
    while name := _NAME.match(text, position):
        with suppress(ValueError, RecursionError):
            found[name[1]], position = decoder.raw_decode(text, name.end())
            continue
        if is_outermost and name[1] == "tool_input":
            found[name[1]] = _fields(text, name.end())
        break
    return found
