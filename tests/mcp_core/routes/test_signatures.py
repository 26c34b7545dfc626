"""Generated handlers: what fits the published schema arrives unchanged, and results fit theirs."""

import dataclasses
import enum
import inspect
import random
from datetime import date
from typing import Annotated, Literal, TypedDict
from uuid import UUID

import attrs
import jsonschema_rs
import msgspec
import pydantic
import pytest
from litestar import route
from litestar.params import FromPath, FromQuery, HeaderParameter, JSONBody, QueryParameter

from tests.support.routes import exposed, result, tools_of
from tests.support.wire import client_of

Size = enum.Enum("Size", {"SMALL": "s", "LARGE": "l x"})
IN_A_PATH = {int: "int", float: "float", str: "str", date: "date", UUID: "uuid"}
SCALARS = [*IN_A_PATH, bool, Size, Literal["a", "b&c"]]
TEXTS = ["a", "é😀", "a b+c", "x&y=z?#", "100%25", "null", "None", "7", '{"a":1}', "a,b", "\"'\\"]


def some_type(rng, depth, in_pydantic=False):
    """Litestar hands a pydantic model's insides to pydantic, which knows fewer kinds of model."""
    shape = rng.randrange(7 if depth else 1)
    if shape < 2:
        return rng.choice(SCALARS)
    if shape == 2:
        return list[some_type(rng, depth - 1, in_pydantic)]
    if shape == 3:
        return dict[str, some_type(rng, depth - 1, in_pydantic)]
    if shape == 4:
        return some_type(rng, depth - 1, in_pydantic) | None
    kind = "pydantic" if in_pydantic else rng.choice(list(MODELS))
    fields = {
        f"field_{n}": some_type(rng, depth - 1, kind == "pydantic")
        for n in range(rng.randint(1, 3))
    }
    return MODELS[kind](fields)


MODELS = {
    "struct": lambda fields: msgspec.defstruct("Model", fields.items(), rename="camel"),
    "dataclass": lambda fields: dataclasses.make_dataclass("Model", fields.items()),
    "attrs": lambda fields: attrs.define(type("Model", (), {"__annotations__": fields})),
    "typed dict": lambda fields: TypedDict("Model", fields),
    "pydantic": lambda fields: pydantic.create_model("Model", **fields),
}


def some_handler(rng, name, received):
    """A handler that notes its arguments by the names that they travel under, and echoes `data`."""
    path, hints, defaults, names = f"/{name}", {}, {}, {}
    for n in range(rng.randint(0, 2)):
        kind = rng.choice(list(IN_A_PATH))
        path += f"/{{p{n}:{IN_A_PATH[kind]}}}"
        hints[f"p{n}"] = FromPath[kind]
    for n in range(rng.randint(0, 3)):
        kind = rng.choice(SCALARS)
        kind = list[kind] if rng.random() < 0.3 else kind
        if rng.random() < 0.5:
            kind, defaults[f"q{n}"] = kind | None, None
        hints[f"q{n}"] = FromQuery[kind]
        if rng.random() < 0.3:
            names[f"q{n}"] = f"wireName{n}"
            hints[f"q{n}"] = Annotated[kind, QueryParameter(name=names[f"q{n}"])]
    if rng.random() < 0.3:
        hints["h"] = Annotated[rng.choice([int, bool, UUID]), HeaderParameter()]
    method = rng.choice(["GET", "POST", "PUT", "PATCH"])
    body = int if method == "GET" else some_type(rng, 3)
    if method != "GET":
        hints["data"] = JSONBody[body]

    async def handler(**given):
        received.append({names.get(key, key): value for key, value in given.items()})
        return [given["data"]] if "data" in given else []

    handler.__name__ = name
    handler.__annotations__ = hints | {"return": list[body]}
    empty, keyword = inspect.Parameter.empty, inspect.Parameter.KEYWORD_ONLY
    handler.__signature__ = inspect.Signature(
        inspect.Parameter(key, keyword, default=defaults.get(key, empty)) for key in hints
    )
    return route(path, http_method=method)(handler)


def some_value(rng, schema, *, is_query=False):
    """A value drawn from the published schema alone, as a model would draw it."""
    if "anyOf" in schema:
        return some_value(rng, rng.choice(schema["anyOf"]))
    if "enum" in schema:
        return rng.choice(schema["enum"])
    kind = schema["type"] if isinstance(schema["type"], str) else rng.choice(schema["type"])
    if kind == "object" and "properties" in schema:
        return {
            name: some_value(rng, inner, is_query=name[0] in "qw")
            for name, inner in schema["properties"].items()
            if name in schema.get("required", ()) or rng.random() < 0.6
        }
    if kind == "object":
        keys = rng.sample(TEXTS, rng.randint(0, 2))
        return {key: some_value(rng, schema["additionalProperties"]) for key in keys}
    if kind == "array":  # a query has no way to write an empty list
        return [some_value(rng, schema["items"]) for _ in range(rng.randint(is_query, 3))]
    said = f"{schema.get('format')} {schema.get('description')}"
    if "uuid" in said:
        return str(UUID(int=rng.getrandbits(128)))
    if "date" in said:
        return date.fromordinal(rng.randint(1, 800_000)).isoformat()
    choices = {
        "string": TEXTS,
        "integer": [0, -1, 7, 2**53 + 1, -(2**63)],
        "number": [0, 0.1, -2.5, 3.0, 1e-7, 1e22],
        "boolean": [True, False],
        "null": [None],
    }
    return rng.choice(choices[kind])


def as_json(value):
    dump = lambda model: model.model_dump(mode="json")  # noqa: E731
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=dump))


@pytest.mark.parametrize("seed", range(3))
async def test_valid_arguments_arrive_unchanged_and_results_fit_the_output_schema(seed):
    rng, received = random.Random(seed), []
    handlers = [some_handler(rng, f"tool{n}", received) for n in range(40)]
    async with client_of(exposed(*handlers)) as client:
        tools = await tools_of(client)
        assert len(tools) == 40
        for name, tool in tools.items():
            for _ in range(2):
                arguments = some_value(rng, tool.input_schema)
                jsonschema_rs.validate(tool.input_schema, arguments)
                got = await result(client, name, **arguments)
                sent = dict.fromkeys(tool.input_schema["properties"]) | arguments
                assert as_json(received.pop()) == sent
                assert got == {"result": [sent["data"]] if "data" in sent else []}
                jsonschema_rs.validate(tool.output_schema, got)
