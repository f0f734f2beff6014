"""Files such as .env: their key names are saved, and their values are not.

Programs disagree on what such a file says. The manifest follows Python's dotenv, because its fingerprints
are part of a save point's identity. For keeping secrets, every reading counts: see `dialects.py`.
"""

import io
import json
import re
from collections.abc import Iterator, Mapping

from tm.secrets import dialects, values

WHOLE_FILE = "(whole file)"
OTHER_LINES = "(other lines)"
"""Stands in a manifest for what the keys' fingerprints miss, such as a line that cannot be read."""


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def parse(data: bytes) -> dict[str, str]:
    """Give the keys that a file sets, each with its last value."""
    return _parse(decode(data))[0]


def _parse(text: str) -> tuple[dict[str, str], list[str]]:
    """Give the keys that a text sets, and all else in it that a program might take for a value."""
    from dotenv.parser import parse_stream

    found: dict[str, str] = {}
    rest = []
    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.key and line.value is not None and _is_name(line.key, line.value):
            if found.get(line.key, line.value) != line.value:
                rest.append(f"{line.key}={found[line.key]}")
            found[line.key] = line.value
        elif line.key or line.error:
            rest.append(line.original.string.strip())
    if rest or "`" in text:
        others = {}
        for entry in dialects.entries(text):
            if entry.is_set and re.fullmatch("[A-Z_][A-Z0-9_]{0,39}", entry.name):
                others[entry.name] = entry.readings[0]
            if entry.is_set and "\n" in entry.readings[0] and found.get(entry.name, "").startswith("`"):
                rest.append(entry.readings[0])
        found = others | found
    return found, rest


def _is_name(key: str, value: str) -> bool:
    # A line of base64 ends in `=`, and so would pass for a key whose name is the secret.
    pattern = r"[A-Za-z_][\w.-]{0,79}" if value.strip("=") else r"[A-Z_][A-Z0-9_]{0,39}"
    return bool(re.fullmatch(pattern, key, re.ASCII))


def readings(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield each key with every value that some program reads for it, or did before it was commented out."""
    text = decode(data)
    yield from _parse(text)[0].items()
    for entry in dialects.entries(text):
        for value in dict.fromkeys(entry.readings):
            yield entry.name, value


def credential_keys(data: bytes, among: tuple[str, ...]) -> list[str]:
    """List those of these keys that a file sets to what looks like a credential."""
    pairs = parse(data).items() if among else ()
    return [name for name, value in pairs if name in among and values.is_credential(name, value)]


def fingerprint(key: bytes, data: bytes) -> str:
    import hmac

    return hmac.digest(key, data, "sha256").hex()[:16]


def summarise(data: bytes, key: bytes, plain: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """Give keyed fingerprints of all the values, and the values of plain keys that are no credentials."""
    found, rest = _parse(decode(data))
    prints = {name: fingerprint(key, f"{name}={value}".encode()) for name, value in found.items()}
    if not found and data.strip():
        prints = {WHOLE_FILE: fingerprint(key, data)}
    elif any("\ufffd" in value for value in (*found.values(), *rest)):
        prints[OTHER_LINES] = fingerprint(key, data)  # Bytes that are not UTF-8 all read the same.
    elif rest:
        prints[OTHER_LINES] = fingerprint(key, "\n".join(rest).encode())
    wanted = {name: value for name, value in found.items() if name in plain and "\0" not in value}
    return prints, values.without_credentials(wanted)


def keys_with_values(prints: Mapping[str, str], key: bytes) -> list[str]:
    """List the keys that are set and not empty, given one file's fingerprints from a manifest."""
    names = (name for name in prints if name not in (WHOLE_FILE, OTHER_LINES))
    return [name for name in names if prints[name] != fingerprint(key, f"{name}=".encode())]
