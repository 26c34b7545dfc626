"""Visiting the schemas inside a schema, without mistaking data such as a `default` for one."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

_ONE = {
    *("additionalProperties", "contains", "contentSchema", "else", "if", "items", "not"),
    *("propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"$defs", "dependentSchemas", "patternProperties", "properties"}


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of `schema` with `change` applied to each schema directly inside it."""

    def one(value: Any) -> Any:
        return change(value) if isinstance(value, dict) else value

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _ONE:
            copy[keyword] = one(value)
        elif keyword in _LIST:
            copy[keyword] = [one(member) for member in value]
        elif keyword in _MAP:
            copy[keyword] = {name: one(member) for name, member in value.items()}
    return copy


def inline_refs(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Replace each `$ref` by the definition that its last segment names.

    Several clients take a `$ref` property for a string. Only a cycle stays, in local `$defs`.
    """
    cyclic: list[str] = []

    def expand(node: Schema, inside: tuple[str, ...]) -> Schema:
        node = map_subschemas(node, lambda child: expand(child, inside))
        if "$ref" not in node:
            return node
        name = node.pop("$ref").rpartition("/")[2]
        if name not in inside:
            return expand(definitions[name], (*inside, name)) | node
        if name not in cyclic:
            cyclic.append(name)
        return {"$ref": f"#/$defs/{name}"} | node

    result = expand(schema, ())
    kept = {name: expand(definitions[name], (name,)) for name in cyclic}  # the list may grow
    return result | {"$defs": kept} if kept else result
