"""Visiting the schemas inside a schema, without mistaking data such as a `default` for one."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

_ONE = {
    *("additionalProperties", "contains", "contentSchema", "else", "if", "items", "not"),
    *("propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"}
_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    tuple: "array",
    dict: "object",
    type(None): "null",
}


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of `schema` with `change` applied to each schema directly inside it."""

    def one(value: Any) -> Any:
        return change(value) if isinstance(value, dict) else value

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _ONE:
            copy[keyword] = one(value)
        elif keyword in _LIST and isinstance(value, list):
            copy[keyword] = [one(member) for member in value]
        elif keyword in _MAP and isinstance(value, dict):
            copy[keyword] = {name: one(member) for name, member in value.items()}
    return copy


def walk(schema: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Schema]]:
    """The schema and every schema inside it, each with its path. References are not followed."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in _ONE:
            yield from walk(value, (*path, keyword))
        elif keyword in _LIST or keyword in _MAP:
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(member, (*path, keyword, str(key)))


def type_of(value: object) -> str:
    """The JSON type of a decoded value."""
    return _TYPES.get(type(value), "unknown")


def types_in(schema: Schema) -> list[str]:
    """The types that a schema states, or that its `enum` or `const` implies."""
    if "type" in schema:
        return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])
    return list(dict.fromkeys(map(type_of, values_in(schema))))


def values_in(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def choices_in(schema: Schema) -> list[str]:
    """The values that a schema lists, as a user would type them."""
    values = [True, False] if schema.get("type") == "boolean" else values_in(schema)
    own = [v if isinstance(v, str) else str(v).lower() for v in values if v is not None]
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")]
    return own + [text for each in inner if isinstance(each, dict) for text in choices_in(each)]


def is_deeper(value: Any, depth: int) -> bool:
    """Whether a decoded object or array has more than `depth` levels."""
    level = [value]
    for _ in range(depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True
