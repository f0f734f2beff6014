"""Any operation's result as JSON values, for `--json`, MCP and exports alike."""

from dataclasses import fields, is_dataclass
from typing import Any

NOT_IN_JSON = {"json": False}
"""The metadata of a dataclass's field that is of no use outside tm."""
IN_JSON_IF_SET = {"json": "if set"}
"""The metadata of a field that has no key while it is None."""
_SCALARS = (str, int, float, type(None))


def to_json(value: Any) -> Any:
    """Turn dataclasses and named tuples into objects. JSON libraries would make arrays of the tuples."""
    if isinstance(value, _SCALARS):
        return value
    if is_dataclass(value):
        items = ((field, getattr(value, field.name)) for field in fields(value))
        return {
            field.name: to_json(item)
            for field, item in items
            if field.metadata != NOT_IN_JSON and not (item is None and field.metadata == IN_JSON_IF_SET)
        }
    if hasattr(value, "_fields"):
        pairs = zip(value._fields, value, strict=True)
        return {name: item if isinstance(item, _SCALARS) else to_json(item) for name, item in pairs}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value]
