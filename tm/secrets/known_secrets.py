"""The secret values of a project and its environment, read afresh whenever text must be scrubbed."""

import os
import re
from collections.abc import Iterable
from typing import Any

from tm.model.files import read_small, stamp
from tm.secrets import config_files
from tm.secrets.redaction import MARK, Redactor, secret_values
from tm.store import events, state
from tm.store.store import Store


def redactor(root: str, store: Store, plain: tuple[str, ...], more: Iterable[str] = ()) -> Redactor:
    values = secret_values({k: v for k, v in store.home.environ.items() if k not in plain}, all_secret=False)
    # A .env written since the last save is not on the list yet.
    fresh = [name for name in (".env", ".env.local") if os.path.exists(os.path.join(root, name))]
    places = state.SECRET_PLACES.get(store)
    updated = {}
    for path in {*(state.SECRET_FILES.get(store)), *fresh}:
        found, updated[path] = _values(root, path, plain, places.get(path))
        values |= found
    if updated != places:
        state.SECRET_PLACES.put(store, updated)
        # "Put this key in .env" is recorded before the key is known to be one.
        for value in (value for value in values if len(value) >= 8):
            events.replace_everywhere(store, value, MARK)
    return Redactor([*values, *more])


def certain_values(root: str, store: Store, plain: tuple[str, ...]) -> set[str]:
    """Only those whose names say that they are secret, for when a false alarm would stop the user."""
    files = (read_small(os.path.join(root, path)) for path in state.SECRET_FILES.get(store))
    sources = [dict(store.home.environ), *map(config_files.parse, files)]
    named = ({k: v for k, v in pairs.items() if k not in plain} for pairs in sources)
    values = (value for pairs in named for value in secret_values(pairs, all_secret=False))
    return {value for value in values if len(value) >= 8 and (len(value) >= 16 or not value.isalpha())}


def _values(root: str, name: str, plain: tuple[str, ...], places: Any) -> tuple[set[str], Any]:
    """Parsing is too slow for a hook and values are never stored, so where they stand is remembered."""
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
    """In a key or a credentials file of any format, the long words that are not plain words."""
    words = re.findall(r"[\w+/=.~-]{12,}", data[:65536].decode(errors="replace"), re.ASCII)
    return {word for word in words if any(c.isdigit() for c in word) and any(c.isalpha() for c in word)}
