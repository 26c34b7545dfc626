import contextlib
import random
import re

import jsonschema_rs
import pytest

from mcp_core.errors import ArgumentError
from mcp_core.schemas import Arguments

INT, TEXT, NULL = ({"type": kind} for kind in ("integer", "string", "null"))
ACCEPTED = {
    *("type", "title", "description", "default", "enum", "format", "pattern", "anyOf"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "items"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
}


def root(properties, **more):
    return {"type": "object", "properties": properties, **more}


def told(schema):
    return {"description": f"JSON Schema: {schema}"}


@pytest.mark.parametrize(
    ("declared", "published"),
    [
        ({"anyOf": [INT, NULL], "default": None}, INT),
        ({"type": ["string", "null"], "enum": ["a", None]}, TEXT | {"enum": ["a"]}),
        ({"oneOf": [INT, TEXT, NULL], "discriminator": {}}, {"anyOf": [INT, TEXT]}),
        ({"type": ["integer", "string"], "minimum": 1}, {"anyOf": [INT | {"minimum": 1}, TEXT]}),
        ({"const": "a", "readOnly": True, "x-own": 1}, TEXT | {"enum": ["a"]}),
        (
            INT | {"exclusiveMinimum": 0, "exclusiveMaximum": 9.5},
            INT | {"minimum": 1, "maximum": 9},
        ),
        (
            {"type": "number", "exclusiveMinimum": 0},
            {"type": "number", "minimum": 0} | told('{"exclusiveMinimum":0}'),
        ),
        ({"enum": [1, 3]}, INT | {"minimum": 1, "maximum": 3} | told('{"enum":[1,3]}')),
        (TEXT | {"format": "uri"}, TEXT | told('{"format":"uri"}')),
        (TEXT | {"pattern": "(?i)a"}, TEXT | told('{"pattern":"(?i)a"}')),
        ({"type": "array"}, {"type": "array", "items": {}}),
        (
            {"allOf": [root({"a": INT}), root({"b": TEXT}, required=["b"])]},
            root({"a": INT, "b": TEXT}, required=["b"]),
        ),
        (root({"due": {"type": ["string", "null"]}}), root({"due": {"anyOf": [TEXT, NULL]}})),
        (root({"const": INT}, default={"const": 1}), root({"const": INT}, default={"const": 1})),
    ],
)
def test_a_keyword_that_some_client_refuses_is_rewritten_or_told(declared, published):
    assert Arguments(root({"a": declared}), "here").published["properties"]["a"] == published


def test_the_root_is_always_a_plain_object():
    either = [{"required": ["a"]}, {"required": ["b"]}]
    arguments = Arguments(root({"a": INT, "b": INT}, oneOf=either), "here")
    assert arguments.published.keys() == {
        "type",
        "properties",
        "additionalProperties",
        "description",
    }
    with pytest.raises(ArgumentError, match="oneOf"):
        arguments.check({"a": 1, "b": 1})


def test_a_text_is_translated_before_a_note_joins_it():
    step = INT | {"multipleOf": 5}
    arguments = Arguments(root({"a": step | {"description": "Size"}, "b-c": step}), "here")
    words = {"Size": "Taille", "b-c": "Par clé"}
    properties = arguments.localized(lambda text, name: words[text or name])["properties"]
    assert [each["description"] for each in properties.values()] == [
        f'{text}\n\nJSON Schema: {{"multipleOf":5}}' for text in words.values()
    ]


NAMES = ["a", "b", "a-b", "a.b", "a_b", "$ref", "1st", "é", "名", "x" * 70, "type", "", "a/~%20"]
SCALARS = [None, True, 0, 1, 5, -3, 2.5, "", "a", "5", "2.5", "true", "[1]", '{"a":1}']
CONSTRAINTS = [
    *({"minimum": 1}, {"exclusiveMinimum": 0}, {"exclusiveMaximum": 5}, {"multipleOf": 5}),
    *({"minLength": 1}, {"pattern": "^(?!a)"}, {"format": "uri"}, {"uniqueItems": True}),
    *({"maxItems": 1}, {"minProperties": 1}, {"propertyNames": {"maxLength": 3}}, {"default": 1}),
    *({"not": {"const": 1}}, {"description": "Text"}, {"examples": [1]}, {"required": ["a"]}),
]


def any_schema(rng, depth=3):
    def inner():
        return rng.choice([True, False]) if rng.random() < 0.05 else any_schema(rng, depth - 1)

    kinds = ["string", "integer", "number", "boolean", "null", "array", "object"]
    makers = [
        lambda: {"type": rng.choice(kinds)},
        lambda: {"type": rng.sample(kinds, 2)},
        lambda: {"enum": rng.sample(SCALARS, 3)},
        lambda: {"const": rng.choice(SCALARS)},
        dict,
        lambda: any_object(rng, depth - 1),
        lambda: {"type": "object", "additionalProperties": inner()},
        lambda: {"type": "array", "items": inner()},
        lambda: {"type": "array", "prefixItems": [inner()], "items": inner()},
        lambda: {rng.choice(["anyOf", "oneOf", "allOf"]): [inner(), inner()]},
    ]
    schema = rng.choice(makers if depth > 0 else makers[:5])()
    for constraint in rng.sample(CONSTRAINTS, rng.randrange(3)):
        schema = constraint | schema
    return schema


def any_object(rng, depth):
    names = rng.sample(NAMES, rng.randrange(1, 4))
    properties = {name: any_schema(rng, depth) for name in names}
    return root(properties, required=names[: rng.randrange(2)])


def any_value(rng, schema):
    """Often valid."""
    if not isinstance(schema, dict) or rng.random() < 0.05:
        return rng.choice(SCALARS)
    for keyword in schema.keys() & {"anyOf", "oneOf", "allOf"}:
        return any_value(rng, rng.choice(schema[keyword]))
    if "properties" in schema:
        members = schema["properties"].items()
        return {name: any_value(rng, each) for name, each in members if rng.random() < 0.8}
    if "items" in schema:
        return [any_value(rng, each) for each in [*schema.get("prefixItems", ()), schema["items"]]]
    return rng.choice(schema.get("enum") or [*SCALARS, schema.get("const"), [], {"a": 1}])


def assert_portable(schema):
    assert schema.keys() <= ACCEPTED
    assert isinstance(schema.get("type", ""), str)
    assert schema.get("type") != "array" or "items" in schema
    assert all(isinstance(value, str) and value for value in schema.get("enum", ()))
    assert schema.get("format", "date-time") == "date-time"
    assert "anyOf" not in schema or schema.keys() <= {"anyOf", "title", "description"}
    assert set(schema.get("required", ())) <= schema.get("properties", {}).keys()
    assert all(re.fullmatch(r"[A-Za-z_]\w{0,63}", n, re.A) for n in schema.get("properties", ()))
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in (*inner, schema.get("items", {}), schema.get("additionalProperties") or {}):
        if each != {}:
            assert_portable(each)


@pytest.mark.parametrize("seed", range(4))
def test_any_schema_is_published_portably_and_enforced_in_full(seed):
    rng = random.Random(seed)
    for _ in range(150):
        schema = any_object(rng, 3)
        arguments = Arguments(schema, "here", keep_null=NAMES)
        published = jsonschema_rs.validator_for(arguments.published, validate_formats=False)
        enforced = jsonschema_rs.validator_for(arguments.schema, validate_formats=False)
        assert_portable(arguments.published)
        is_respelled = any(
            repr(name) in repr(schema) for name in NAMES[2:4] + NAMES[5:10] + NAMES[11:]
        )
        for _ in range(10):
            value = any_value(rng, schema)
            if not isinstance(value, dict):
                continue
            if enforced.is_valid(value) and not is_respelled:
                assert arguments.check(value) == value
                assert published.is_valid(value), (schema, value)
            with contextlib.suppress(ArgumentError):
                assert enforced.is_valid(arguments.check(value))
