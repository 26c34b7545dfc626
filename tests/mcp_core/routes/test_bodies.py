"""The argument `data` becomes the body that the route expects, whatever describes it."""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Generic, NotRequired, TypedDict, TypeVar

import attrs
import msgspec
import pydantic
import pytest
from litestar import Request, patch, post
from litestar.datastructures import UploadFile
from litestar.di import NamedDependency, Provide
from litestar.dto import DataclassDTO, DTOConfig, DTOData
from litestar.params import (
    JSONBody,
    MsgPackBody,
    MultipartBody,
    Parameter,
    RawBody,
    URLEncodedBody,
)
from msgspec import UNSET, Struct, UnsetType

from tests.support.routes import exposed, failure, result, tools_of
from tests.support.wire import client_of

T = TypeVar("T")


def echo(annotation):
    @post()
    async def echo(data: JSONBody[annotation]) -> annotation:
        return data

    return exposed(echo)


async def data_schema(client):
    return (await tools_of(client))["echo"].input_schema["properties"]["data"]


class Filter(Struct):
    field: str
    any_of: list["Filter"] = []


class Cat(Struct, tag=True):
    lives: int


class Dog(Struct, tag=True):
    tricks: list[str]


class Owner(Struct, rename="camel"):
    first_name: str
    pet: Cat


async def test_a_list_is_one_argument_and_is_sent_bare():
    @post()
    async def total(data: JSONBody[list[int]], request: Request) -> str:
        return (await request.body()).decode()

    async with client_of(exposed(total)) as client:
        assert await result(client, "total", data=[1, 2]) == "[1,2]"


async def test_a_cycle_stays_in_local_definitions():
    nested = {"field": "a", "any_of": [{"field": "b", "any_of": [{"field": "c", "any_of": []}]}]}
    async with client_of(echo(Filter)) as client:
        tool = (await tools_of(client))["echo"]
        assert await result(client, "echo", data=nested) == nested
        wrong = {"field": "a", "any_of": [{"field": "b", "any_of": [{"field": []}]}]}
        assert "field" in await failure(client, "echo", data=wrong)
    for schema in (tool.input_schema, tool.output_schema):
        assert schema["type"] == "object"
        assert schema["$defs"]["Filter"]["properties"]["any_of"]["items"] == {
            "$ref": "#/$defs/Filter"
        }


async def test_each_member_of_a_loose_union_is_accepted():
    async with client_of(echo(dict[str, Any] | list[Any] | None)) as client:
        for value in [{"a": 1}, {}, [1, "b"], [], None]:
            assert await result(client, "echo", data=value) == {"result": value}
        assert await result(client, "echo") == {"result": None}


async def test_a_union_of_models_sits_under_data():
    async with client_of(echo(Cat | Dog)) as client:
        tool = (await tools_of(client))["echo"]
        for pet in [{"type": "Cat", "lives": 9}, {"type": "Dog", "tricks": []}]:
            assert await result(client, "echo", data=pet) == pet
    assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
    assert not tool.input_schema.keys() & {"anyOf", "oneOf", "allOf"}
    assert len(tool.input_schema["properties"]["data"]["anyOf"]) == 2


async def test_a_nested_model_is_written_out():
    async with client_of(echo(Owner)) as client:
        tool = (await tools_of(client))["echo"]
    assert "$ref" not in json.dumps([tool.input_schema, tool.output_schema])
    pet = tool.input_schema["properties"]["data"]["properties"]["pet"]
    assert pet["properties"]["lives"] == {"type": "integer"}


async def test_a_null_arrives_and_an_omitted_field_stays_omitted():
    class Change(Struct):
        due: str | UnsetType | None = UNSET
        title: str | UnsetType = UNSET

    @patch()
    async def change(data: JSONBody[Change]) -> Change:
        return data

    async with client_of(exposed(change)) as client:
        assert await result(client, "change", data={"due": None}) == {"due": None}
        assert await result(client, "change", data={}) == {}


@dataclass
class AsDataclass:
    when: datetime
    size: Annotated[int, Parameter(description="In metres.", ge=0)]
    home: Path = Path("/")
    tags: list[str] = field(default_factory=list)


@attrs.define
class AsAttrs:
    when: datetime
    size: Annotated[int, msgspec.Meta(description="In metres.", ge=0)]
    tags: list[str] = attrs.Factory(list)


class AsTypedDict(TypedDict):
    when: datetime
    size: Annotated[int, msgspec.Meta(description="In metres.", ge=0)]
    tags: NotRequired[list[str]]


class AsPydantic(pydantic.BaseModel):
    when: datetime
    size: int = pydantic.Field(description="In metres.", ge=0)
    tags: list[str] = []


class AsGeneric(Struct, Generic[T]):
    when: T
    size: Annotated[int, msgspec.Meta(description="In metres.", ge=0)]
    tags: list[str] = []


@pytest.mark.parametrize(
    "model", [AsDataclass, AsAttrs, AsTypedDict, AsPydantic, AsGeneric[datetime]]
)
async def test_every_kind_of_model_is_described_and_round_trips(model):
    value = {"when": "2027-01-02T03:04:05Z", "size": 0, "tags": ["a"]}
    async with client_of(echo(model)) as client:
        schema = await data_schema(client)
        assert (await result(client, "echo", data=value)).items() >= value.items()
        assert "size" in await failure(client, "echo", data=value | {"size": -1})
        assert "when" in await failure(client, "echo", data=value | {"when": "soon"})
    assert schema["required"] == ["when", "size"]
    assert schema["properties"]["when"]["format"] == "date-time"
    assert schema["properties"]["size"]["description"] == "In metres."


@dataclass
class Account:
    id: int
    display_name: str
    password: str
    is_admin: bool = False


class WriteAccount(DataclassDTO[Account]):
    config = DTOConfig(exclude={"id", "is_admin"}, rename_strategy="camel")


class ReadAccount(DataclassDTO[Account]):
    config = DTOConfig(exclude={"password"}, rename_fields={"display_name": "name"})


class PatchAccount(DataclassDTO[Account]):
    config = DTOConfig(include={"display_name", "password"}, partial=True)


async def test_with_a_dto_both_schemas_describe_what_travels():
    @post(dto=WriteAccount, return_dto=ReadAccount)
    async def create(data: JSONBody[DTOData[Account]]) -> list[Account]:
        return [data.create_instance(id=1)]

    @patch(dto=PatchAccount, return_dto=None)
    async def change(data: JSONBody[DTOData[Account]]) -> dict[str, Any]:
        return data.as_builtins()

    sent = {"displayName": "Ada", "password": "p"}
    async with client_of(exposed(create, change)) as client:
        tool = (await tools_of(client))["create"]
        got = await result(client, "create", data=sent)
        assert "isAdmin" in await failure(client, "create", data=sent | {"isAdmin": True})
        assert await result(client, "change", data={"password": "q"}) == {"password": "q"}
    assert tool.input_schema["properties"]["data"]["properties"].keys() == sent.keys()
    assert got == {"result": [{"id": 1, "name": "Ada", "is_admin": False}]}
    described = tool.output_schema["properties"]["result"]["items"]["properties"]
    assert described.keys() == got["result"][0].keys()


async def test_a_body_that_only_a_dependency_reads_is_an_argument():
    async def lives(data: JSONBody[Cat]) -> int:
        return data.lives

    @post(dependencies={"lives": Provide(lives)})
    async def count(lives: NamedDependency[int]) -> int:
        return lives

    async with client_of(exposed(count)) as client:
        assert await result(client, "count", data={"type": "Cat", "lives": 3}) == {"result": 3}


def file(content, **more):
    return {"base64": b64encode(content).decode(), **more}


async def seen(upload):
    return [upload.filename, upload.content_type, (await upload.read()).hex()]


@dataclass
class Photo:
    image: UploadFile
    caption: str
    stars: int = 0
    tags: list[str] = field(default_factory=list)


async def test_a_multipart_form_is_built_with_its_file_and_fields():
    @post()
    async def upload(data: MultipartBody[Photo]) -> list[Any]:
        return [await seen(data.image), data.caption, data.stars, data.tags]

    content, name, caption = b"\x89\r\n--\x00", 'my "é".png', 'One\r\n--two"; name="stars'
    async with client_of(exposed(upload)) as client:
        data = {"image": file(content, name=name), "caption": caption, "stars": 4, "tags": ["a"]}
        got = await result(client, "upload", data=data)
        assert got == {"result": [[name, "image/png", content.hex()], caption, 4, ["a"]]}
        for wrong, word in [
            ({"base64": "not base64!"}, "base64"),
            (file(b"", type="image/png\r\nX: y"), "type"),
            (file(b"", name="a\r\nb"), "control character"),
        ]:
            assert word in await failure(client, "upload", data=data | {"image": wrong})


async def test_a_whole_body_can_be_one_file_or_several():
    @post("/one")
    async def one(data: MultipartBody[UploadFile]) -> list[Any]:
        return await seen(data)

    @post("/many")
    async def many(data: MultipartBody[list[UploadFile]]) -> list[Any]:
        return [await seen(each) for each in data]

    first, second = file(b"a", name="a.bin", type="text/x-a"), file(b"b", name="b.txt")
    async with client_of(exposed(one, many)) as client:
        assert await result(client, "one", data=first) == {"result": ["a.bin", "text/x-a", "61"]}
        got = await result(client, "many", data=[first, second])
    assert got == {"result": [["a.bin", "text/x-a", "61"], ["b.txt", "text/plain", "62"]]}


async def test_url_encoded_msgpack_and_raw_bodies_are_built():
    @dataclass
    class Login:
        name: str
        remember: bool
        note: str | None = None

    @post("/form")
    async def form(data: URLEncodedBody[Login]) -> Login:
        return data

    @post("/packed", media_type="application/x-msgpack")
    async def packed(data: MsgPackBody[Cat]) -> Cat:
        return data

    @post("/raw")
    async def raw(body: RawBody, request: Request) -> list[str]:
        return [body.hex(), request.headers["content-type"]]

    login, cat = {"name": "a&b=é", "remember": True, "note": "+"}, {"type": "Cat", "lives": 1}
    async with client_of(exposed(form, packed, raw)) as client:
        assert await result(client, "form", data=login) == login
        assert (await result(client, "form", data=login | {"note": None})).get("note") is None
        assert await result(client, "packed", data=cat) == cat
        got = await result(client, "raw", data=file(b"\x00\xff", type="application/pdf"))
    assert got == {"result": ["00ff", "application/pdf"]}
