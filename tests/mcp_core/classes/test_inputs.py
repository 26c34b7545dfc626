from datetime import date
from enum import Enum
from typing import Annotated, Any

import pydantic
import pytest
from msgspec import UNSET, Meta, Struct, UnsetType

from mcp_core import DeclarationError, Tool, argument, arguments_from
from mcp_core.testing import call_tool, mcp_client
from tests.support.classes import catalog_with, definition_of, properties_of
from tests.support.wire import http_of, mcp_app, request

TASK_FIELDS = {
    "title": {"type": "string", "minLength": 1},
    "due": {"type": ["string", "null"], "format": "date"},
    "state": {"type": ["string", "null"], "enum": ["open", "done"]},
}


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Guest(Struct):
    name: str
    born: date | None = None


class Address(pydantic.BaseModel):
    city: str = pydantic.Field(alias="City", min_length=2)
    within: "Address | None" = None


class BookTool(Tool):
    """Book a table.

    Args:
        day: When to come.
        seats: Never shown, since the annotation has a text.
    """

    async def call(
        self,
        day: date,
        seats: Annotated[int, Meta(ge=1, le=8, description="How many.")] = 2,
        size: Size = Size.SMALL,
        guests: list[Guest] | None = None,
        address: Address | None = None,
    ) -> str:
        return repr((day, seats, size, guests, address and address.city))


class Mirror(Tool):
    def call(self, **arguments):
        return arguments


def test_the_schema_comes_from_the_typed_signature():
    schema = definition_of(BookTool)["inputSchema"]
    assert schema["required"] == ["day"]
    assert schema["properties"]["day"]["description"].startswith("When to come.")
    assert schema["properties"]["seats"] == {
        "type": "integer",
        "minimum": 1,
        "maximum": 8,
        "default": 2,
        "description": "How many.",
    }
    assert schema["properties"]["size"] == {"type": "string", "enum": ["l", "s"], "default": "s"}
    assert schema["properties"]["guests"]["items"]["required"] == ["name"]


async def test_arguments_arrive_as_their_python_types():
    sent = {"day": "2031-05-01", "size": "l", "guests": [{"name": "A"}], "address": {"City": "Ur"}}
    result = await call_tool(BookTool, sent)
    assert result.text == repr((date(2031, 5, 1), 2, Size.LARGE, [Guest("A")], "Ur"))


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({"seats": 9}, "seats: must be at most 8, not 9."),
        ({"day": "soon"}, "day: Invalid RFC3339 encoded date."),
        ({"guests": [{"name": "A", "born": "x"}]}, "guests[0].born: Invalid RFC3339"),
        ({"address": {"City": "U"}}, "address.City: must have at least 2 characters"),
        ({"seets": 1}, "Unknown argument 'seets'. Did you mean 'seats'?"),
    ],
)
async def test_arguments_are_validated_before_the_call(sent, said):
    result = await call_tool(BookTool, {"day": "2031-05-01"} | sent)
    assert result.is_error
    assert said in result.text


async def test_an_undeclared_argument_can_be_dropped_instead():
    async with mcp_client(mcp_app(primitives=[Mirror], unknown_arguments="ignore")) as client:
        assert (await client.call_tool("mirror", {"stray": 1})).structured_content == {}


async def test_names_that_litestar_reserves_are_ordinary_arguments():
    class SearchTool(Tool):
        def call(self, query: str, data: Any, state: object, db: str, headers=None):
            return [query, data, state, db]

    sent = {"query": "q", "data": {"a": 1}, "state": "2"}
    result = await call_tool(SearchTool, sent, dependencies={"db": "DB"})
    assert result.structured_content == {"result": ["q", {"a": 1}, "2", "DB"]}


async def test_unset_tells_an_absent_argument_from_a_null_one():
    class RenameTool(Tool):
        def call(self, note: str | UnsetType | None = UNSET) -> str:
            return repr(note)

    assert {"type": "null"} in properties_of(RenameTool)["note"]["anyOf"]
    assert (await call_tool(RenameTool)).text == "UNSET"
    assert (await call_tool(RenameTool, {"note": None})).text == "None"


async def test_arguments_can_be_declared_in_json_schema():
    class PickTool(Mirror):
        arguments = [
            argument(
                "ids", "array", items={"min_length": 2}, max_items=2, required=True, null=True
            ),
            argument("email", format="email"),
        ]

    listed = {"type": "array", "maxItems": 2}
    assert listed.items() <= properties_of(PickTool)["ids"]["anyOf"][0].items()
    sent = {"ids": None, "email": "a format is not enforced"}
    assert (await call_tool(PickTool, sent)).structured_content == sent
    assert "ids: is required" in (await call_tool(PickTool)).text
    assert "ids: must have at most 2 items" in (await call_tool(PickTool, {"ids": [1, 2, 3]})).text
    assert "ids[0]: must have at least 2" in (await call_tool(PickTool, {"ids": ["a"]})).text


async def test_an_absent_argument_is_its_declared_default_or_none():
    class PageTool(Tool):
        arguments = [argument("tags", "array", default=["a"]), argument("after")]

        def call(self, tags, after):
            tags.append("b")
            return [tags, after]

    async with mcp_client(mcp_app(primitives=[PageTool])) as client:
        for _ in range(2):
            assert (await client.call_tool("page")).text == '[["a","b"],null]'


@pytest.mark.parametrize(
    ("declare", "said"),
    [
        (lambda: argument("a", "array", max_itmes=1), "'max_itmes'. Did you mean 'max_items'"),
        (lambda: argument("a", "array", items={"minimun": 1}), "Did you mean 'minimum'"),
        (lambda: argument("a", "array", max_items="many"), "wrong value"),
        (lambda: argument("a", "str"), "one type of string, integer"),
        (lambda: argument("a", "object", required=["b"]), "required_properties"),
        (lambda: arguments_from({"a": {"type": ["string", "integer"]}}), "a single `type`"),
        (lambda: arguments_from({"a": {"enum": [1]}}), "give it a single"),
        (lambda: arguments_from({"a": {"type": "object", "required": ["b"]}}), "its `required`"),
        (lambda: arguments_from(TASK_FIELDS, required=["titel"]), "'titel' is required, but"),
        (lambda: arguments_from(TASK_FIELDS, required="title"), "a list of names"),
    ],
)
def test_a_wrong_declaration_fails_as_the_class_loads(declare, said):
    with pytest.raises(DeclarationError, match=said):
        declare()


async def test_one_set_of_fields_serves_a_create_tool_and_an_update_tool():
    class CreateTool(Mirror):
        arguments = arguments_from(TASK_FIELDS, required=["title"])

    class UpdateTool(Mirror):
        arguments = [argument("id", "integer", required=True), *arguments_from(TASK_FIELDS)]

    assert "title: is required" in (await call_tool(CreateTool, {"due": None})).text
    cleared = {"id": 1, "due": None, "state": None}
    assert (await call_tool(UpdateTool, cleared)).structured_content == cleared
    assert TASK_FIELDS["state"]["enum"] == ["open", "done"]


async def test_a_whole_schema_is_published_as_written_and_enforced():
    class ShipTool(Mirror):
        input_schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": {"code": {"type": "string", "pattern": "^[A-Z]+$", "title": "Code"}},
            "properties": {"to-city": {"$ref": "#/$defs/code"}, "mail": {"format": "email"}},
            "oneOf": [{"required": ["to-city"]}, {"required": ["mail"]}],
        }

    assert definition_of(ShipTool)["inputSchema"] == ShipTool.input_schema
    sent = {"mail": "x", "more": 1}
    assert (await call_tool(ShipTool, sent)).structured_content == sent
    assert "to-city: must match" in (await call_tool(ShipTool, {"to-city": "a"})).text
    assert "oneOf" in (await call_tool(ShipTool, {"to-city": "A", "mail": "x"})).text


@pytest.mark.parametrize("name", ["db", "self"])
async def test_an_open_schema_never_lets_an_argument_replace_what_the_app_gives(name):
    class OpenTool(Tool):
        input_schema = {"type": "object"}

        def call(self, db: str, **rest) -> str:
            return db

    result = await call_tool(OpenTool, {name: "theirs"}, dependencies={"db": "ours"})
    assert f"Unknown argument '{name}'" in result.text


async def test_any_argument_can_be_mirrored_in_a_header():
    class RouteTool(Tool):
        arguments = [argument("region", null=True, x_mcp_header="Region")]

        def call(self, region, n: Annotated[int, Meta(extra_json_schema={"x-mcp-header": "N"})]):
            return f"{region} {n}"

    call = {"name": "route", "arguments": {"region": "eu", "n": 1}}
    async with http_of(mcp_app(primitives=[RouteTool])) as http:
        for region, status in ("eu", 200), ("us", 400):
            headers = {"mcp-param-region": region, "mcp-param-n": "1"}
            response = await http.post("/mcp", **request("tools/call", call, headers=headers))
            assert response.status_code == status
    assert (await call_tool(RouteTool, call["arguments"])).text == "eu 1"


async def test_arguments_pass_down_and_never_up():
    class Base(Mirror):
        arguments = [argument("tenant", required=True), argument("page", "integer")]

    class Child(Base):
        arguments = [argument("page"), argument("text")]

    class Typed(Base):
        def call(self, message: str) -> str:
            return message

    assert [*properties_of(Child)] == ["tenant", "page", "text"]
    assert properties_of(Child)["page"] == {"type": "string"}
    assert [*properties_of(Base)] == ["tenant", "page"]
    assert (await call_tool(Typed, {"tenant": "t", "message": "hi"})).text == "hi"


async def test_a_mutable_default_is_not_shared_and_plain_text_describes_an_argument():
    class TagTool(Tool):
        async def call(self, tag: Annotated[str, "The new one."], tags: list[str] = []):  # noqa: B006
            tags.append(tag)
            return tags

    assert [(await call_tool(TagTool, {"tag": tag})).text for tag in "ab"] == ['["a"]', '["b"]']
    assert properties_of(TagTool)["tag"] == {"type": "string", "description": "The new one."}


def unknown_type(self, when: Annotated[int, "fine"], socket: range): ...
def foreign(self, n: Annotated[int, pydantic.Field(ge=1)]): ...
def unresolved(self, n: "Missing"): ...  # noqa: F821
def positional(self, *names: str): ...
def yields(self):
    yield


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"call": unknown_type}, "the type of 'socket' has no JSON form"),
        ({"call": foreign}, "constrain 'n' with msgspec"),
        ({"call": unresolved}, "'Missing' is not defined"),
        ({"call": positional}, "'names' a parameter that takes a keyword"),
        ({"call": yields}, "not yield"),
        ({"call": staticmethod(lambda: 1)}, "ordinary method"),
        ({"call": lambda self, title: 1, "arguments": [argument("titel")]}, "not take"),
        ({"arguments": [argument("a"), argument("a")]}, "declared twice"),
        ({"arguments": {"a": {}}}, "a list of argument"),
        ({"arguments": [argument("a")], "input_schema": {"type": "object"}}, "Keep one"),
        ({"input_schema": {"type": "array"}}, '"type" of "object"'),
        ({"input_schema": {"type": "object", "required": 1}}, "not valid"),
        ({"__init__": lambda self, db: None}, "`__init__` gets no arguments"),
        ({"invoke": lambda self, arguments: None}, "async def invoke"),
        ({"behavior": "read_only"}, "`behaviour`"),
        ({"scopes": ["admin"]}, "`scopes` guards nothing"),
        ({"toolbox": True}, "the name of a toolbox"),
        ({"guards": print}, "a list of Litestar guards"),
    ],
)
def test_a_mistake_stops_start_up_with_the_place_and_the_fix(members, said):
    with pytest.raises(DeclarationError, match=f"WrongTool: .*{said}"):
        catalog_with(type("WrongTool", (Mirror,), members))
