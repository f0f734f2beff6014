"""The secret values of a project and its environment, read afresh whenever text must be scrubbed."""

import os
import re
from typing import Any

from tm.model.files import read_small, stamp
from tm.secrets import config_files
from tm.secrets.redaction import MARK, secret_values
from tm.store import events, state
from tm.store.store import Store


def learn_and_erase_from_history(root: str, store: Store, plain: tuple[str, ...]) -> set[str]:
    """Give today's secret values and, if a secret file has changed, erase them from recorded sessions.

    "Put this key in .env" is recorded before the key is known to be one. This is the only place where
    tm notices that a value has become secret.
    """
    places = state.SECRET_PLACES.get(store)
    values, places_now = _read_values(root, store, plain, places)
    if places_now != places:
        state.SECRET_PLACES.put(store, places_now)
        for value in values:
            if len(value) >= 8:
                events.replace_everywhere(store, value, MARK)
    return values


def _read_values(
    root: str, store: Store, plain: tuple[str, ...], places: dict[str, Any]
) -> tuple[set[str], dict[str, Any]]:
    """Give the secret values of the environment and the secret files, and where in each file they stand."""
    values = secret_values({k: v for k, v in store.home.environ.items() if k not in plain}, all_secret=False)
    # A .env written since the last save is not on the list yet.
    fresh = [name for name in (".env", ".env.local") if os.path.exists(os.path.join(root, name))]
    places_now = {}
    for path in {*state.SECRET_FILES.get(store), *fresh}:
        found, places_now[path] = _file_values(root, path, plain, places.get(path))
        values |= found
    return values, places_now


def certain_values(root: str, store: Store, plain: tuple[str, ...]) -> set[str]:
    """Give only the values whose names say that they are secret. Nothing is written."""
    files = (read_small(os.path.join(root, path)) for path in state.SECRET_FILES.get(store))
    sources = [dict(store.home.environ), *map(config_files.parse, files)]
    named = ({k: v for k, v in pairs.items() if k not in plain} for pairs in sources)
    values = (value for pairs in named for value in secret_values(pairs, all_secret=False))
    return {value for value in values if len(value) >= 8 and (len(value) >= 16 or not value.isalpha())}


def _file_values(root: str, name: str, plain: tuple[str, ...], places: Any) -> tuple[set[str], Any]:
    """Give one file's secret values, and where they stand in it.

    Parsing is too slow for a hook and values are never stored, so an unchanged file is read at `places`.
    """
    path = os.path.join(root, name)
    seen, data = [*stamp(path), *plain], read_small(path)
    if places and places[0] == seen and places[1] is not None:
        return {data[start:end].decode(errors="replace") for start, end in places[1]}, places
    pairs = config_files.parse(data)
    values = secret_values({k: v for k, v in pairs.items() if k not in plain}, all_secret=True)
    values = {value for value in values if not os.path.exists(os.path.join(root, value))}  # ENTRY=src/app.py
    if not pairs:
        values = _tokens(data)
    spans = sorted([start := data.find(raw := value.encode()), start + len(raw)] for value in values)
    return values, [seen, spans if all(start >= 0 for start, _ in spans) else None]


def _tokens(data: bytes) -> set[str]:
    """Pick the long words that mix letters and digits out of a credentials file of any format."""
    words = re.findall(r"[\w+/=.~-]{12,}", data[:65536].decode(errors="replace"), re.ASCII)
    return {word for word in words if any(c.isdigit() for c in word) and any(c.isalpha() for c in word)}
