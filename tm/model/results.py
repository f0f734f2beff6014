"""Any operation's result as JSON values, for `--json`, MCP and exports alike."""

from dataclasses import fields, is_dataclass
from typing import Any

_SCALARS = (str, int, float, type(None))


def to_json(value: Any) -> Any:
    if isinstance(value, _SCALARS):
        return value
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_fields"):
        return {
            k: v if isinstance(v, _SCALARS) else to_json(v)
            for k, v in zip(value._fields, value, strict=True)
            if k != "files_read"  # Packed, and of no use outside tm.
        }
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value]
