import dataclasses
import datetime
import enum
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct
from pydantic import BaseModel

from mcp_core import Tool
from tests.support.streams import peer_of, text_of
from tests.support.wire import http_of, mcp_app


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Order(Struct, rename="camel"):
    first_name: Annotated[str, Meta(title="Name", min_length=1, pattern="^[A-Z]")]
    size: Size = Size.SMALL
    count: Annotated[int, Meta(ge=1, le=9)] = 1
    day: datetime.date | None = None
    note: Annotated[str | None, Meta(description="For the cook")] = None
    extras: list[Literal["milk", "sugar"]] = []


@dataclasses.dataclass
class Plain:
    age: int


class Model(BaseModel):
    age: int
    size: Size | None = None


class Nested(Struct):
    order: Order


class Numbered(Struct):
    floor: Literal[1, 2]


FORMS = {
    "struct": Order,
    "dataclass": Plain,
    "model": Model,
    "raw": {"type": "object", "properties": {"email": {"type": "string", "format": "email"}}},
    "nested": Nested,
    "numbered": Numbered,
    "list": {"type": "object", "properties": {"any": {"type": "array"}}},
}


class Ask(Tool):
    async def call(self, form: str) -> str:
        return repr(await self.ctx.elicit("Fill it in.", FORMS[form], key="form"))


@pytest.fixture(scope="module")
async def peer():
    async with http_of(mcp_app(primitives=[Ask])) as http:
        yield await peer_of(http)


async def fill(peer, form, content):
    asked = await peer.call("ask", {"form": form})
    return await peer.call(
        "ask",
        {"form": form},
        requestState=asked["result"]["requestState"],
        inputResponses={"form": {"action": "accept", "content": content}},
    )


async def test_a_struct_becomes_the_flat_schema_that_clients_draw(peer):
    asked = await peer.call("ask", {"form": "struct"})

    assert asked["result"]["inputRequests"]["form"]["params"]["requestedSchema"] == {
        "type": "object",
        "required": ["firstName"],
        "properties": {
            "firstName": {"type": "string", "title": "Name", "minLength": 1},
            "size": {"type": "string", "title": "Size", "enum": ["large", "small"]}
            | {"default": "small"},
            "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 1},
            "day": {"type": "string", "format": "date"},
            "note": {"type": "string", "description": "For the cook"},
            "extras": {"type": "array", "items": {"type": "string", "enum": ["milk", "sugar"]}}
            | {"default": []},
        },
    }


@pytest.mark.parametrize(
    ("form", "content", "value"),
    [
        (
            "struct",
            {"firstName": "Ada", "day": "2030-01-02", "count": None, "admin": True},
            Order("Ada", day=datetime.date(2030, 1, 2)),
        ),
        ("dataclass", {"age": 3}, Plain(3)),
        ("model", {"age": 3, "size": "large"}, Model(age=3, size=Size.LARGE)),
        ("raw", {"email": "ada@example.com", "admin": True}, {"email": "ada@example.com"}),
        ("raw", None, {}),
    ],
)
async def test_an_answer_arrives_typed_and_with_only_the_fields_asked(peer, form, content, value):
    assert text_of(await fill(peer, form, content)) == repr(value)


@pytest.mark.parametrize(
    ("form", "content", "field"),
    [
        ("struct", {}, "firstName"),
        ("struct", {"firstName": "ada"}, "firstName"),
        ("struct", {"firstName": "Ada", "count": 10}, "count"),
        ("struct", {"firstName": "Ada", "extras": ["gin"]}, "extras"),
        ("struct", ["Ada"], "content"),
        ("model", {"age": "three"}, "age"),
        ("raw", {"email": "nobody"}, "email"),
    ],
)
async def test_an_answer_that_does_not_fit_is_refused_by_its_field(peer, form, content, field):
    error = (await fill(peer, form, content))["error"]

    assert error["code"] == -32602
    assert field in error["message"]


@pytest.mark.parametrize(
    ("form", "field"), [("nested", "order"), ("numbered", "floor"), ("list", "any")]
)
async def test_a_form_that_no_client_could_draw_is_the_authors_error(peer, form, field, caplog):
    assert (await peer.call("ask", {"form": form}))["result"]["isError"]
    assert f"A form cannot show the field '{field}'" in caplog.text
