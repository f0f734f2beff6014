"""The keys of timemachine.yml as the file nests them, and the hash that approval covers."""

import hashlib
import json

from tm.model.settings import KEYS, Settings

Section = dict[str, "Section | str"]
"""Each name in a part of the file, with the section below it or the field of `Settings` that it sets."""


def layout() -> Section:
    """The declared keys, nested as they are in the file."""
    top: Section = {}
    for field, key in KEYS.items():
        *parents, name = key.name.split(".")
        section = top
        for parent in parents:
            below = section.setdefault(parent, {})
            assert isinstance(below, dict), f"{parent} is declared both as a key and as a section"
            section = below
        section[name] = field
    return top


def needing_approval(settings: Settings) -> dict[str, object]:
    """The values that decide what runs and what it sees, by their keys' names."""
    return {key.name: getattr(settings, field) for field, key in KEYS.items() if key.needs_approval}


def approval_hash(settings: Settings) -> str:
    """The SHA-256 of the values that need approval."""
    # Defaults stay out, so that a release which adds a key changes no hash.
    defaults = needing_approval(Settings())
    chosen = {key: value for key, value in needing_approval(settings).items() if value != defaults[key]}
    return hashlib.sha256(json.dumps(chosen, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
