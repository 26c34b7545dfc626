"""The form of an input schema that every common client accepts.

One keyword that a model's provider does not know can void a client's whole list of tools, so only
these are published. Any other constraint is told in the description, as JSON Schema, which reads
the same in every language. docs/schemas.md says who refuses what.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from mcp_core.schemas.walk import Schema, type_of, types_in, values_in

_FOR_TYPE = {
    "string": {"minLength", "maxLength", "pattern", "format", "enum"},
    "integer": {"minimum", "maximum"},
    "number": {"minimum", "maximum"},
    "array": {"items", "minItems", "maxItems"},
    "object": {"properties", "required", "additionalProperties", "minProperties", "maxProperties"},
}
_ANYWHERE = {"type", "title", "description", "default", "anyOf", "$ref", "$defs", "x-mcp-header"}
_ACCEPTED = _ANYWHERE.union(*_FOR_TYPE.values())
_WORTH_TELLING = _ACCEPTED | {
    *("const", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "prefixItems"),
    *("contains", "minContains", "maxContains", "unevaluatedItems", "unevaluatedProperties"),
    *("patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "examples"),
    *("allOf", "oneOf", "not", "if", "then", "else", "contentEncoding", "contentMediaType"),
    "deprecated",
}
_ABOUT = ("title", "description", "default", "examples", "deprecated", "x-mcp-header", "$defs")
_STRUCTURE = {"properties", "items"}
_SILENT = [("deprecated", False), ("uniqueItems", False), ("examples", [])]
NOTE = "x-note"
"""Holds what could not be published, until it joins the description."""
_DIALECT = re.compile(r"\(\?[^:]|\\[AzZpPk1-9]")  # regular expressions that not every engine has


def as_schemas(schemas: Mapping[str, Any]) -> dict[str, Schema]:
    """Few clients know the schemas `true` and `false`."""
    return {name: {} if s is True else s for name, s in schemas.items() if s is not False}


def narrow(schema: Any) -> Schema:
    """One schema and all inside it, in the accepted keywords."""
    if not isinstance(schema, dict):
        return {}
    schema = _merged({k: v for k, v in schema.items() if k in _WORTH_TELLING})
    if schema.get("default", 0) is None:
        del schema["default"]
    types = types_in(schema) or _implied_types(schema)
    choice = next((keyword for keyword in ("anyOf", "oneOf") if keyword in schema), None)
    if choice and all(map(_stands_alone, schema[choice])) and not schema.keys() & _STRUCTURE:
        outer = {k: v for k, v in schema.items() if k not in (choice, "type")}
        return union(schema[choice], outer)
    if len(types) > 1:
        inner = {k: v for k, v in schema.items() if k not in _ABOUT}
        members = [_of_type(inner, each) for each in types]
        return union([m for m in members if m], {k: schema[k] for k in _ABOUT if k in schema})

    kind = types[0] if types else None
    accepted = (_ANYWHERE - {"anyOf"}) | _FOR_TYPE.get(kind or "", set())
    result: Schema = {k: v for k, v in schema.items() if k in accepted} | (
        {"type": kind} if kind else {}
    )
    note = {k: v for k, v in schema.items() if k not in accepted}
    if kind in _ADJUST:
        _ADJUST[kind](result, note)
    elif kind == "null":
        note.clear()
    if "$defs" in result:
        result["$defs"] = {name: narrow(each) for name, each in result["$defs"].items()}
    return noting(result, note)


def _stands_alone(member: Any) -> bool:
    keywords = {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", *_STRUCTURE}
    return isinstance(member, dict) and (not member or bool(member.keys() & keywords))


def _implied_types(schema: Schema) -> list[str]:
    if schema.keys() & {"properties", "additionalProperties"}:
        return ["object"]
    return ["array"] if schema.keys() & {"items", "prefixItems"} else []


def _merged(schema: Schema) -> Schema:
    """With the members of `allOf` folded in, as far as none contradicts another."""
    left: list[Schema] = []
    for member in schema.pop("allOf", ()):
        if not isinstance(member, dict):
            continue
        member = _merged({k: v for k, v in member.items() if k in _WORTH_TELLING})
        ours, theirs = schema.get("properties", {}), member.pop("properties", {})
        if theirs:
            schema["properties"] = theirs | ours
        if required := member.pop("required", ()):
            schema["required"] = list(dict.fromkeys([*schema.get("required", ()), *required]))
        clash = {
            k: v for k, v in member.items() if schema.setdefault(k, v) != v and k not in _ABOUT
        }
        twice = {name: each for name, each in theirs.items() if ours.get(name, each) != each}
        left += filter(None, [clash, twice and {"properties": twice}])
    return schema | {"allOf": left} if left else schema


def _of_type(schema: Schema, kind: str) -> Schema | None:
    """One member of a schema with several types: Gemini and Cursor refuse a list of types."""
    foreign = set().union(*_FOR_TYPE.values()) - _FOR_TYPE.get(kind, set()) | {"const"}
    member = {k: v for k, v in schema.items() if k not in foreign} | {"type": kind}
    if not (values := values_in(schema)):
        return member
    own = [v for v in values if type_of(v) == kind or (kind, type(v)) == ("number", int)]
    return member | {"enum": own} if own else None


def union(members: list[Schema], outer: Schema) -> Schema:
    """Any one of the members. `outer` holds the keywords that stood beside them."""
    if len(members) == 1:
        return narrow(members[0] | outer)
    flat: list[Schema] = []
    for member in map(narrow, members):
        flat += [
            m for m in (member["anyOf"] if [*member] == ["anyOf"] else [member]) if m not in flat
        ]
    # Gemini refuses most keywords beside anyOf.
    beside = ("title", "description", "$defs", "x-mcp-header")
    result = narrow({k: v for k, v in outer.items() if k in beside})
    result |= {"anyOf": flat} if flat and {} not in flat else {}
    return noting(result, {k: v for k, v in outer.items() if k not in beside})


def _adjust_string(result: Schema, note: Schema) -> None:
    if "const" in note:
        result["enum"] = [note.pop("const")]
    if "enum" in result:
        result["enum"] = [each for each in result["enum"] if isinstance(each, str)]
    refused = {
        "enum": "" in result.get("enum", ()),
        "format": result.get("format", "date-time") != "date-time",
        "pattern": _DIALECT.search(result.get("pattern", "")),
    }
    note |= {keyword: result.pop(keyword) for keyword in refused if refused[keyword]}


def _adjust_number(result: Schema, note: Schema) -> None:
    if numbers := [each for each in values_in(note) if type(each) in (int, float)]:
        result |= {"minimum": min(numbers), "maximum": max(numbers)}
    for keyword, bound, sign in (
        ("exclusiveMinimum", "minimum", 1),
        ("exclusiveMaximum", "maximum", -1),
    ):
        if keyword in note:
            edge = note[keyword]
            if result["type"] == "integer":  # then the inclusive bound says the same
                edge = sign * (math.floor(sign * note.pop(keyword)) + 1)
            result[bound] = sign * max(sign * edge, sign * result.get(bound, -sign * math.inf))


def _adjust_array(result: Schema, note: Schema) -> None:
    """VS Code and Gemini refuse an array with no `items`."""
    rest, first = result.get("items", True), note.get("prefixItems", [])
    if rest is False:
        result["maxItems"] = min(len(first), result.get("maxItems", len(first)))
    is_full = result.get("maxItems", math.inf) <= len(first)
    members = [m if isinstance(m, dict) else {} for m in (first if is_full else [*first, rest])]
    result["items"] = union(members, {}) if members else {}


def _adjust_object(result: Schema, note: Schema) -> None:
    properties = as_schemas(result.get("properties", {}))
    if "properties" in result:
        result["properties"] = {name: narrow(each) for name, each in properties.items()}
    required = result.pop("required", [])
    if declared := [name for name in required if name in properties]:
        result["required"] = declared
    if len(declared) < len(required):
        note["required"] = required
    rest = result.pop("additionalProperties", True)
    if "patternProperties" in note:
        note["additionalProperties"] = rest
    elif rest is False or (rest := narrow(rest)):
        result["additionalProperties"] = rest


_ADJUST = {
    "string": _adjust_string,
    "integer": _adjust_number,
    "number": _adjust_number,
    "array": _adjust_array,
    "object": _adjust_object,
}


def noting(schema: Schema, note: Schema) -> Schema:
    """The schema, with keywords that are to be told in its description."""
    note = {k: v for k, v in note.items() if (k, v) not in _SILENT}
    return schema | {NOTE: schema.get(NOTE, {}) | note} if note else schema
