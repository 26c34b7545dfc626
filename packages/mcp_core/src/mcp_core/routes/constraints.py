"""What Litestar's `Parameter` and `Body`, msgspec's `Meta` and pydantic's `Field` add to a type."""

from typing import Any

import msgspec
from litestar.params import KwargDefinition
from litestar.typing import FieldDefinition
from pydantic.fields import FieldInfo

from mcp_core.schemas import Schema

_BOUNDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}
_KEYWORDS = {
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "string": {"min_length": "minLength", "max_length": "maxLength", "pattern": "pattern"},
    "array": {
        "min_length": "minItems",
        "max_length": "maxItems",
        "min_items": "minItems",
        "max_items": "maxItems",
    },
    "object": {"min_length": "minProperties", "max_length": "maxProperties"},
}


def annotate(schema: Schema, field: FieldDefinition) -> Schema:
    """`schema` with the field's constraints and texts."""
    for note in (*field.metadata, field.kwarg_definition):
        if isinstance(note, KwargDefinition | msgspec.Meta | FieldInfo):
            schema = _constrain(schema, note) | _texts(note)
    if field.is_const and field.has_default:
        return schema | as_json("const", field.default)
    return schema


def as_json(keyword: str, value: object) -> Schema:
    """The keyword with its value as JSON has it, or nothing if the value has no such form."""
    try:
        return {keyword: msgspec.json.decode(msgspec.json.encode(value))}
    except TypeError:
        return {}


def _constrain(schema: Schema, note: object) -> Schema:
    if "anyOf" in schema:
        return schema | {"anyOf": [_constrain(member, note) for member in schema["anyOf"]]}
    if "contentEncoding" in schema:  # the limits count bytes, and not their base64
        return schema
    kind = schema.get("type")
    keywords = _KEYWORDS.get(kind, {}) if isinstance(kind, str) else {}
    stated = ((keyword, getattr(note, name, None)) for name, keyword in keywords.items())
    return schema | {key: value for key, value in stated if isinstance(value, int | float | str)}


def _texts(note: Any) -> Schema:
    schema = {name: text for name in ("title", "description") if (text := getattr(note, name))}
    if note.examples:
        schema |= as_json("examples", [getattr(each, "value", each) for each in note.examples])
    if isinstance(note, msgspec.Meta):
        schema |= note.extra_json_schema or {}
    elif isinstance(note, KwargDefinition):
        schema |= as_json("enum", note.enum) if note.enum else {}
        for name, value in (note.schema_extra or {}).items():
            schema |= as_json(name, value)
    return schema
