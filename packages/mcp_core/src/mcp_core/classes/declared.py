"""Arguments declared in JSON Schema 2020-12, checked as the class loads."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias, get_args

import jsonschema_rs
from msgspec import Struct

from mcp_core.errors import DeclarationError
from mcp_core.schemas import Schema, map_subschemas

JSONType: TypeAlias = Literal["string", "integer", "number", "boolean", "array", "object"]

_VOCABULARY = """
    type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength
    minLength pattern format contentEncoding contentMediaType contentSchema items prefixItems
    maxItems minItems uniqueItems contains maxContains minContains unevaluatedItems properties
    patternProperties additionalProperties unevaluatedProperties propertyNames maxProperties
    minProperties required dependentRequired dependentSchemas allOf anyOf oneOf not if then else
    title description default deprecated readOnly writeOnly examples $comment x-mcp-header
""".split()  # noqa: SIM905


def _plain(keyword: str) -> str:
    return keyword.replace("-", "_").strip("$_")


_KEYWORDS = {
    "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in _plain(word)): word
    for word in _VOCABULARY
}


class Argument(Struct, frozen=True):
    """One argument of a tool or a prompt. `argument` and `arguments_from` make them."""

    name: str
    schema: Schema
    required: bool = False


def argument(
    name: str,
    type: JSONType = "string",
    *,
    required: bool = False,
    null: bool = False,
    required_properties: Collection[str] = (),
    **keywords: Any,
) -> Argument:
    """An argument, with JSON Schema's keywords in snake case (`max_items`, `not_`).

    `null` lets it be null. `required_properties` is the keyword `required` of an object.
    """
    place = f"argument({name!r})"
    if type not in get_args(JSONType):
        types = ", ".join(get_args(JSONType))
        raise DeclarationError(place, f"give it one type of {types}. To allow null, say null=True.")
    if not isinstance(required, bool):
        fix = "`required` is True or False. List an object's own in `required_properties`."
        raise DeclarationError(place, fix)
    schema = _spelled_out({"type": [type, "null"] if null else type, **keywords}, place)
    if required_properties:
        schema["required"] = _names(required_properties, place)
    if null and "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if null and None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    try:
        jsonschema_rs.meta.validate(schema)
    except ValueError as error:
        problem = str(error).partition("\n")[0]
        raise DeclarationError(place, f"a keyword has a wrong value: {problem}.") from None
    return Argument(name, schema, required)


def arguments_from(
    properties: Mapping[str, Mapping[str, Any]], *, required: Collection[str] = ()
) -> list[Argument]:
    """An argument for each of a schema's `properties`, so that several tools can share them."""
    for name in _names(required, "arguments_from()"):
        if name not in properties:
            problem = f"{name!r} is required, but the properties are {', '.join(properties)}."
            raise DeclarationError("arguments_from()", problem)
    return [_from_property(name, schema, name in required) for name, schema in properties.items()]


def _from_property(name: str, schema: Mapping[str, Any], required: bool) -> Argument:
    place = f"arguments_from(), property {name!r}"
    keywords = dict(schema) if isinstance(schema, Mapping) else {}
    stated = keywords.pop("type", [])
    types = [stated] if isinstance(stated, str) else list(stated)
    real = [each for each in types if each != "null"]
    if len(real) != 1:
        fix = 'give it a single `type`, alone or with "null". For a union, use `input_schema`.'
        raise DeclarationError(place, fix)
    if "required" in keywords:
        fix = "remove its `required`, and name it in `arguments_from(..., required=[...])`."
        raise DeclarationError(place, fix)
    return argument(name, real[0], required=required, null="null" in types, **keywords)  # type: ignore[arg-type]


def _names(names: Collection[str], place: str) -> list[str]:
    if isinstance(names, str):
        raise DeclarationError(place, f"give a list of names: [{names!r}].")
    return list(names)


def _spelled_out(schema: Schema, place: str) -> Schema:
    """The schema in JSON Schema's own spelling, at every depth."""
    spelled = {
        _keyword(word, place): list(value) if isinstance(value, tuple) else value
        for word, value in schema.items()
    }
    return map_subschemas(spelled, lambda inner: _spelled_out(inner, place))


def _keyword(word: str, place: str) -> str:
    if word in _VOCABULARY:
        return word
    if known := _KEYWORDS.get(_plain(word)):
        return known
    nearest = get_close_matches(word, _KEYWORDS, n=1, cutoff=0)[0]
    raise DeclarationError(place, f"there is no keyword {word!r}. Did you mean {nearest!r}?")
