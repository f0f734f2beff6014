"""The optional $TM_HOME/config.toml: the user's own settings, for all projects."""

import os
from typing import NamedTuple

from tm.model.errors import ConfigError


class Preferences(NamedTuple):
    max_size_mb: float = 2000
    max_age_days: float = 30
    keep_sessions: float = 30
    auto_gc: bool = True
    wait_seconds: float = 10


_KEYS = {
    "gc.maxSizeMB": "max_size_mb",
    "gc.maxAgeDays": "max_age_days",
    "gc.keepSessions": "keep_sessions",
    "gc.auto": "auto_gc",
    "hooks.waitSeconds": "wait_seconds",
}
_MAX_BYTES = 100_000


def load(tm_home: str) -> Preferences:
    path = os.path.join(tm_home, "config.toml")
    if not os.path.isfile(path):
        return Preferences()
    import difflib
    import tomllib

    if os.path.getsize(path) > _MAX_BYTES:
        raise ConfigError(f"{path} is larger than 100 kB.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = tomllib.loads(file.read())
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}.") from None
    chosen = Preferences()
    for section, body in document.items():
        pairs = {f"{section}.{k}": v for k, v in body.items()} if isinstance(body, dict) else {section: body}
        for key, value in pairs.items():
            if key not in _KEYS:
                table, name = difflib.get_close_matches(key, _KEYS, n=1, cutoff=0)[0].split(".")
                raise ConfigError(f"{path}: unknown key {key}. Did you mean {name}, under [{table}]?")
            if key == "gc.auto" and not isinstance(value, bool):
                raise ConfigError(f"{path}: {key} must be true or false, without quotes.")
            if key != "gc.auto" and (type(value) not in (int, float) or not 0 <= value < 1e9):
                raise ConfigError(f"{path}: {key} must be a number, 0 or more, without quotes.")
            chosen = chosen._replace(**{_KEYS[key]: value})
    return chosen
