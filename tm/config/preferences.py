"""The optional $TM_HOME/config.toml: the user's own settings, for all projects."""

import os
from typing import Annotated, Any, NamedTuple

from tm.model.errors import ConfigError

_MAX_BYTES = 100_000


class Preferences(NamedTuple):
    """Each field, with its key in the file and its default."""

    max_size_mb: Annotated[float, "gc.maxSizeMB"] = 2000
    max_age_days: Annotated[float, "gc.maxAgeDays"] = 30
    keep_sessions: Annotated[float, "gc.keepSessions"] = 30
    auto_gc: Annotated[bool, "gc.auto"] = True
    wait_seconds: Annotated[float, "hooks.waitSeconds"] = 10


def load(tm_home: str) -> Preferences:
    """Read the file, or give the defaults if there is none. An invalid file is a `ConfigError`."""
    path = os.path.join(tm_home, "config.toml")
    if not os.path.isfile(path):
        return Preferences()
    declared = {
        hint.__metadata__[0]: (field, hint.__origin__) for field, hint in Preferences.__annotations__.items()
    }
    chosen = {}
    for key, value in _dotted_values(path).items():
        if key not in declared:
            import difflib

            table, name = difflib.get_close_matches(key, declared, n=1, cutoff=0)[0].split(".")
            raise ConfigError(f"{path}: unknown key {key}. Did you mean {name}, under [{table}]?")
        field, kind = declared[key]
        # Hooks come here, and importing a library for these two rules would add a quarter to their time.
        if kind is bool and not isinstance(value, bool):
            raise ConfigError(f"{path}: {key} must be true or false, without quotes.")
        if kind is float and not (type(value) in (int, float) and 0 <= value < 1e9):
            raise ConfigError(f"{path}: {key} must be a number, 0 or more, without quotes.")
        chosen[field] = value
    return Preferences(**chosen)


def _dotted_values(path: str) -> dict[str, Any]:
    """The file's values under names like `gc.auto`."""
    import tomllib

    if os.path.getsize(path) > _MAX_BYTES:
        raise ConfigError(f"{path} is larger than 100 kB.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = tomllib.loads(file.read())
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}.") from None
    values = {}
    for table, body in document.items():
        if isinstance(body, dict):
            values.update({f"{table}.{name}": value for name, value in body.items()})
        else:
            values[table] = body
    return values
