"""An input schema as it is published: its root, its names and its texts."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias

import msgspec

from mcp_core.schemas.portable import NOTE, as_schemas, narrow, noting, union
from mcp_core.schemas.walk import Schema, map_subschemas, types_in, walk

Describe: TypeAlias = Callable[[str | None, str | None], str | None]
"""Takes a text as declared and, if it describes an argument, that argument's name."""

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_ANY_TYPE = ("string", "number", "boolean", "object", "array", "null")


def respellings(schema: Schema) -> dict[str, str]:
    """For each property name that some client refuses, one that all accept and none other has."""
    names = [name for _, node in walk(schema) for name in node.get("properties", ())]
    taken = set(names)
    spellings: dict[str, str] = {}
    for name in names:
        if name not in spellings and not _NAME.fullmatch(name):
            stem = "_".join(re.findall(r"[A-Za-z0-9_]+", name)) or "argument"
            stem = (f"_{stem}" if stem[0].isdigit() else stem)[:60]
            spelling, count = stem, 1
            while spelling in taken:
                count += 1
                spelling = f"{stem}_{count}"
            taken.add(spelling)
            spellings[name] = spelling
    return spellings


def draft(schema: Schema, spellings: Mapping[str, str], keep_null: Collection[str]) -> Schema:
    """The portable form, with its notes still apart from the texts that are to be translated."""
    kept_whole = {*schema.get("required", ()), *keep_null}
    properties = {
        name: each if name in kept_whole and "x-mcp-header" not in each else _without_null(each)
        for name, each in as_schemas(schema.get("properties", {})).items()
    }
    unions: Schema = {
        k: schema[k] for k in ("anyOf", "oneOf") if k in schema
    }  # refused at the root
    root = {k: v for k, v in schema.items() if k not in unions}
    root |= {"type": "object", "properties": properties}
    result = narrow(_respelled(root, spellings) if spellings else root)
    for name, each in result["properties"].items():
        if not each.keys() & {"type", "anyOf", "$ref"}:
            # With no type stated, some clients send an object or a number as text.
            outer = {k: v for k, v in each.items() if k != NOTE}
            typed = union([{"type": kind} for kind in _ANY_TYPE], outer)
            result["properties"][name] = noting(typed, each.get(NOTE, {}))
    return noting(result, unions)


def finish(schema: Schema, describe: Describe, names: Mapping[str, str]) -> Schema:
    """A draft as it is published. `names` gives the declared name of a respelled argument."""

    def one(node: Schema, argument: str | None = None) -> Schema:
        node = map_subschemas(node, one)
        if node.get("title"):
            node["title"] = describe(node["title"], None)
        declared, note = node.get("description"), node.pop(NOTE, None)
        texts = [describe(declared, argument) if declared or argument else None]
        texts.append(note and f"JSON Schema: {msgspec.json.encode(note).decode()}")
        if text := "\n\n".join(filter(None, texts)):
            node["description"] = text
        return node

    result = one({k: {} if k == "properties" else v for k, v in schema.items()})
    if "properties" in schema:
        result["properties"] = {
            name: one(each, names.get(name, name)) if isinstance(each, dict) else each
            for name, each in schema["properties"].items()
        }
    return result


def _without_null(schema: Schema) -> Schema:
    schema = dict(schema)
    if isinstance(schema.get("type"), list):
        schema["type"] = [each for each in schema["type"] if each != "null"] or ["null"]
    if "enum" in schema:
        schema["enum"] = [each for each in schema["enum"] if each is not None] or [None]
    for keyword in schema.keys() & {"anyOf", "oneOf"}:
        rest = [m for m in schema[keyword] if not isinstance(m, dict) or types_in(m) != ["null"]]
        members = rest or schema[keyword]
        schema[keyword] = [_without_null(m) if isinstance(m, dict) else m for m in members]
    return schema


def _respelled(schema: Schema, spellings: Mapping[str, str]) -> Schema:
    schema = map_subschemas(schema, lambda inner: _respelled(inner, spellings))
    if "properties" in schema:
        schema["properties"] = {spellings.get(n, n): s for n, s in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = [spellings.get(name, name) for name in schema["required"]]
    return schema
