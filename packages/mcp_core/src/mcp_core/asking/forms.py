"""A form's schema, in the flat subset that clients can draw, and the check of what comes back."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import jsonschema_rs
import msgspec
from pydantic import BaseModel

from mcp_core.schemas import Schema, inline_refs

_FORMATS = ("email", "uri", "date", "date-time")
_LABELS = ("type", "title", "description", "default")
_KEYWORDS = {
    "string": ("minLength", "maxLength", "format", "enum", "enumNames", "oneOf"),
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
    "boolean": (),
    "array": ("items", "minItems", "maxItems"),
}


class Form:
    def __init__(self, schema: Schema, convert: Callable[[dict[str, Any]], Any] = dict) -> None:
        if schema.get("type") != "object":
            raise TypeError("A form must be a struct, or the schema of an object.")
        self.schema: Schema = {"properties": {}} | schema
        for name, field in self.schema["properties"].items():
            _check_field(name, field)
        self._validator = jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)
        self._convert = convert

    def read(self, content: object) -> Any:
        """What the user filled in. Raises `ValueError` if it does not fit."""
        if type(content) is not dict:
            raise ValueError("the content must be an object")
        # Some clients send null for a field that was left empty.
        filled = {k: content[k] for k in self.schema["properties"] if content.get(k) is not None}
        for error in self._validator.iter_errors(filled):
            raise ValueError(": ".join([*map(str, error.instance_path), error.message]))
        return self._convert(filled)


def form_of(shape: type | Mapping[str, Any]) -> Form:
    return Form(dict(shape)) if isinstance(shape, Mapping) else _form_of_class(shape)


@lru_cache(maxsize=256)
def _form_of_class(shape: type) -> Form:
    convert: Callable[[dict[str, Any]], Any]
    if issubclass(shape, BaseModel):
        schema, convert = shape.model_json_schema(), shape.model_validate
    else:
        schema, convert = msgspec.json.schema(shape), partial(msgspec.convert, type=shape)
    schema = inline_refs(schema, schema.get("$defs", {}))
    fields = {name: _drawable(field) for name, field in schema.get("properties", {}).items()}
    required = schema.get("required", [])
    return Form({"type": schema.get("type"), "properties": fields, "required": required}, convert)


def _drawable(field: Schema) -> Schema:
    """Without null, and without the constraints that only the class itself can enforce."""
    choices = [each for each in field.get("anyOf", ()) if each.get("type") != "null"]
    if len(choices) == 1:
        field = choices[0] | field
    if "const" in field:
        field = {"enum": [field["const"]]} | field
    if "enum" in field:
        values = [value for value in field["enum"] if value is not None]
        are_text = all(type(value) is str for value in values)
        field = field | {"enum": values, "type": "string" if are_text else None}
    kept = (*_LABELS, *_KEYWORDS.get(str(field.get("type")), ()))
    field = {word: field[word] for word in kept if field.get(word) is not None}
    if field.get("format") not in _FORMATS:
        field.pop("format", None)
    if "items" in field:
        field["items"] = _drawable(field["items"])
    return field


def _check_field(name: str, field: Schema) -> None:
    kind, items = str(field.get("type")), field.get("items", {})
    if kind not in _KEYWORDS or (kind == "array" and not ("enum" in items or "anyOf" in items)):
        raise TypeError(
            f"A form cannot show the field {name!r}. Make it text, a number, a boolean, "
            "a choice among strings, or a list of such choices."
        )
