"""The JSON Schema of timemachine.yml, for editors. `make docs` writes it to docs/."""

from tm.config.forms import EMPTY_SCHEMA, FORMS, Schema, in_any_case
from tm.config.keys import Section, layout
from tm.config.parse import VERSIONS
from tm.model.settings import FILE_NAME, KEYS, Settings

_CONTAINER_NEEDS_AN_IMAGE: Schema = {
    "if": {"type": "object", "required": ["sandbox"], "properties": {"sandbox": in_any_case(["container"])}},
    "then": {"required": ["image"], "properties": {"image": {"not": EMPTY_SCHEMA}}},
}


def json_schema() -> Schema:
    """The schema of the whole file."""
    file = _section(layout())
    version = {
        "description": "The version of this file's format.",
        "anyOf": [{"enum": [1, *VERSIONS]}, EMPTY_SCHEMA],
    }
    file["properties"] = {"version": version, **file["properties"]}
    file["properties"]["verify"] |= _CONTAINER_NEEDS_AN_IMAGE
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": FILE_NAME, **file}


def _section(section: Section) -> Schema:
    properties = {
        name: _section(below) if isinstance(below, dict) else _key(below) for name, below in section.items()
    }
    mapping_or_empty = EMPTY_SCHEMA | {"type": ["object", *EMPTY_SCHEMA["type"]]}
    return mapping_or_empty | {"additionalProperties": False, "properties": properties}


def _key(field: str) -> Schema:
    key = KEYS[field]
    value = FORMS[key.form].schema(key)
    return {
        "description": key.description,
        "default": getattr(Settings(), field),
        "anyOf": [*value.get("anyOf", [value]), EMPTY_SCHEMA],
    }
