"""Arguments reach the handler as it declares them, and no handler but that one."""

import enum
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from litestar import Controller, Request, Router, get, put, route
from litestar.di import NamedDependency, Provide
from litestar.params import (
    FromPath,
    FromQuery,
    JSONBody,
    Parameter,
    QueryParameter,
)
from msgspec import Meta, Struct

from tests.support.routes import exposed, failure, result, tools_of
from tests.support.wire import both_eras, client_of


class User(Struct):
    id: int
    name: str


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@put("/users/{id:int}")
async def replace(id: FromPath[int], data: JSONBody[User]) -> dict[str, int]:
    return {"path": id, "body": data.id}


@get("/users/{name:str}/card")
async def card(name: FromPath[str]) -> dict[str, str]:
    return {"name": name}


@get("/people/{name:str}")
async def person(name: FromPath[str]) -> dict[str, str]:
    return {"name": name}


@get(["/people/export", "/people/x/y", "/people"], include_in_schema=False)
async def export() -> str:
    return "everyone"


@get("/search")
async def search(
    limit: FromQuery[int | None] = None,
    text: FromQuery[str | None] = None,
    tags: FromQuery[list[str] | None] = None,
    exact: FromQuery[bool] = False,
) -> dict[str, Any]:
    return {"limit": limit, "text": text, "tags": tags, "exact": exact}


@both_eras
async def test_an_id_in_the_path_and_in_the_body_both_arrive(mode):
    async with client_of(exposed(replace), mode=mode) as client:
        got = await result(client, "replace", id=1, data={"id": 2, "name": "Ada"})
    assert got == {"path": 1, "body": 2}


async def test_an_optional_query_parameter_has_one_type_and_null_means_absent():
    async with client_of(exposed(search)) as client:
        schema = (await tools_of(client))["search"].input_schema
        got = await result(client, "search", limit=None, text=None, tags=None, exact=None)
    types = {name: each["type"] for name, each in schema["properties"].items()}
    assert types == {"limit": "integer", "text": "string", "tags": "array", "exact": "boolean"}
    assert not schema.get("required")
    assert got == {"limit": None, "text": None, "tags": None, "exact": False}


async def test_what_converts_without_loss_is_accepted():
    async with client_of(exposed(search, replace)) as client:
        assert (await result(client, "search", limit="200"))["limit"] == 200
        assert (await result(client, "search", limit=3.0))["limit"] == 3
        got = await result(client, "replace", id=1.0, data='{"id": 1, "name": "Ada"}')
        assert got == {"path": 1, "body": 1}
        assert "limit" in await failure(client, "search", limit="2.5")


async def test_text_and_lists_in_the_query_stay_as_they_are():
    awkward = ["a&exact=true", "b,c", "", "é +%20#;", "None", "null"]
    async with client_of(exposed(search)) as client:
        for text in awkward:
            got = await result(client, "search", text=text, tags=awkward)
            assert got == {"limit": None, "text": text, "tags": awkward, "exact": False}


async def test_an_undeclared_argument_is_named_with_the_nearest_declared_one():
    async with client_of(exposed(search, replace)) as client:
        assert "Did you mean 'limit'" in await failure(client, "search", limt=1)
        data = {"id": 1, "name": "Ada", "nmae": "Eve"}
        assert "nmae" in await failure(client, "replace", id=1, data=data)
    async with client_of(exposed(search, replace, unknown_arguments="ignore")) as client:
        assert (await result(client, "search", limt=1))["limit"] is None
        assert await result(client, "replace", id=1, data=data) == {"path": 1, "body": 1}


async def test_a_path_value_reaches_its_own_handler_or_is_refused():
    async with client_of(exposed(person, export, card)) as client:
        for name in ["x?z", "a b", "100%", "%2F", "é#", "a\\b", " export"]:
            assert await result(client, "person", name=name) == {"name": name}
        for name in ["x/y?z", "x/y", "", "/", "export", ".", ".."]:
            assert "name" in await failure(client, "person", name=name)
        assert "name" in await failure(client, "card", name="")


async def test_a_sibling_route_and_its_middleware_never_run():
    seen = []

    def spy(app):
        async def middleware(scope, receive, send):
            seen.append(scope["path"])
            await app(scope, receive, send)

        return middleware

    @get("/people/purge", middleware=[spy], include_in_schema=False)
    async def purge() -> None:
        seen.append("purged")

    async with client_of(exposed(person, purge)) as client:
        await failure(client, "person", name="purge")
    assert seen == []


async def test_every_type_of_path_parameter_is_parsed_by_the_route():
    @get("/{day:date}/{key:uuid}/{price:decimal}/{ratio:float}/{file:path}")
    async def typed(
        day: FromPath[date],
        key: FromPath[UUID],
        price: FromPath[Decimal],
        ratio: FromPath[float],
        file: FromPath[Path],
    ) -> list[str]:
        return [str(each) for each in (day, key, price, ratio, file)]

    key = str(UUID(int=7))
    good = {"day": "2027-01-02", "key": key, "price": "1.10", "ratio": 0.5, "file": "a/b.txt"}
    async with client_of(exposed(typed)) as client:
        got = await result(client, "typed", **good)
        assert got == {"result": ["2027-01-02", key, "1.10", "0.5", "/a/b.txt"]}
        for bad in [{"day": "soon"}, {"key": "7"}, {"price": "much"}, {"file": "a/../../b"}]:
            assert next(iter(bad)) in await failure(client, "typed", **good | bad)


async def test_parameters_of_dependencies_and_layers_are_arguments():
    async def page(size: Annotated[int, QueryParameter(name="pageSize", ge=0)] = 10) -> int:
        return size

    async def window(page: NamedDependency[int], start: FromQuery[int]) -> list[int]:
        return [start, page]

    async def unused(never: FromQuery[int]) -> int:
        return never

    class Items(Controller):
        path = "/{shop:int}/items"
        dependencies = {"page": Provide(page), "window": Provide(window), "unused": Provide(unused)}

        @get()
        async def index(self, window: NamedDependency[list[int]], request: Request) -> list[Any]:
            return [*window, request.query_params["region"], request.path_params["shop"]]

    region = QueryParameter(annotation=str, description="Where.")
    app = exposed(Router("/", route_handlers=[Items], parameters={"region": region}))
    async with client_of(app) as client:
        schema = (await tools_of(client))["items_index"].input_schema
        got = await result(client, "items_index", shop=4, start=1, pageSize=0, region="eu")
        assert "pageSize" in await failure(
            client, "items_index", shop=4, start=1, pageSize=-1, region="eu"
        )
    assert schema["properties"].keys() == {"shop", "start", "pageSize", "region"}
    assert set(schema["required"]) == {"shop", "start", "region"}
    assert got == {"result": [1, 0, "eu", 4]}


async def test_parameters_are_described_by_annotation_or_docstring():
    @get()
    async def paint(
        colour: FromQuery[Colour],
        coats: Annotated[int | None, QueryParameter(description="How many.", ge=0)] = None,
        finish: FromQuery[Literal["matt", "gloss"]] = "matt",
        note: FromQuery[Annotated[str, Meta(max_length=3, description="For the painter.")]] = "",
        debug: Annotated[bool, QueryParameter(include_in_schema=False)] = False,
    ) -> str:
        """Paint the wall.

        Args:
            colour: Which tin to open.
            coats: Overruled by the annotation.
        """
        return colour.name

    async with client_of(exposed(paint)) as client:
        tool = (await tools_of(client))["paint"]
        assert "note" in await failure(client, "paint", colour="red", note="long")
    properties = tool.input_schema["properties"]
    assert tool.description == "Paint the wall."
    assert properties.keys() == {"colour", "coats", "finish", "note"}
    assert properties["colour"]["description"] == "Which tin to open."
    assert properties["colour"]["enum"] == ["red", "blue"]
    assert properties["coats"] == {"type": "integer", "minimum": 0, "description": "How many."}
    assert properties["finish"]["default"] == "matt"
    assert properties["note"]["description"] == "For the painter."


async def test_awkward_names_and_keywords_are_published_portably_and_still_enforced():
    @get()
    async def odd(
        name: Annotated[str, QueryParameter(name="filter[name]")],
        top: Annotated[int, QueryParameter(name="$top", multiple_of=5)],
    ) -> list[Any]:
        return [name, top]

    async with client_of(exposed(odd)) as client:
        properties = (await tools_of(client))["odd"].input_schema["properties"]
        name, top = properties
        assert name.isidentifier()
        assert top.isidentifier()
        assert "multipleOf" not in properties[top]
        assert await result(client, "odd", **{name: "a", top: 10}) == {"result": ["a", 10]}
        assert top in await failure(client, "odd", **{name: "a", top: 11})


async def test_parameters_that_travel_under_one_name_get_one_each():
    @put("/{id:int}")
    async def clash(
        id: FromPath[int],
        other: Annotated[int, QueryParameter(name="id")],
        kind: Annotated[str, QueryParameter(name="data")],
        data: JSONBody[list[int]],
    ) -> list[Any]:
        return [id, other, kind, data]

    async with client_of(exposed(clash)) as client:
        got = await result(client, "clash", id=1, other=2, kind="k", data=[3])
    assert got == {"result": [1, 2, "k", [3]]}


async def test_a_handler_with_several_paths_is_one_tool():
    @get(["/notes", "/notes/{year:int}", "/notes/{year:int}/{month:int}"])
    async def notes(
        year: FromPath[int | None] = None, month: FromPath[int | None] = None
    ) -> list[Any]:
        return [year, month]

    async with client_of(exposed(notes)) as client:
        assert [*await tools_of(client)] == ["notes"]
        assert await result(client, "notes") == {"result": [None, None]}
        assert await result(client, "notes", year=2027) == {"result": [2027, None]}
        assert await result(client, "notes", year=2027, month=1) == {"result": [2027, 1]}
        assert "month and year" in await failure(client, "notes", month=1)


async def test_a_handler_with_several_verbs_is_a_tool_for_each():
    @route("/thing", http_method=["GET", "POST", "HEAD"])
    async def thing(request: Request) -> list[str]:
        return [request.method]

    async with client_of(exposed(thing)) as client:
        tools = await tools_of(client)
        assert await result(client, "thing_get") == {"result": ["GET"]}
        assert await result(client, "thing_post") == {"result": ["POST"]}
    assert tools.keys() == {"thing_get", "thing_post"}
    assert tools["thing_get"].annotations.read_only_hint
    assert tools["thing_post"].annotations is None


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_the_older_parameter_forms_and_sync_handlers_work():
    def stamp(prefix: str = "#") -> str:
        return prefix

    class Old(Controller):
        dependencies = {"stamp": Provide(stamp, sync_to_thread=False)}

        @put("/{id:int}", sync_to_thread=True)
        def save(
            self,
            id: int,
            data: User,
            stamp: str,
            maybe: int | None,
            size: int = Parameter(query="pageSize", default=5, le=9, description="Rows."),
            tenant: str = Parameter(header="X-Tenant"),
        ) -> list[Any]:
            """Save it."""
            return [id, data.name, stamp, maybe, size, tenant]

        @get("/", sync_to_thread=False)
        def quick(self, n: Annotated[int, Parameter(gt=0)]) -> int:
            return n

    async with client_of(exposed(Old, app={"openapi_config": None})) as client:
        save = (await tools_of(client))["old_save"]
        got = await result(client, "old_save", id=1, data={"id": 1, "name": "A"}, X_Tenant="t")
        assert await result(client, "old_quick", n=2) == {"result": 2}
    assert save.description == "Save it."
    assert set(save.input_schema["required"]) == {"id", "data", "X_Tenant"}
    assert save.input_schema["properties"]["pageSize"]["maximum"] == 9
    assert got == {"result": [1, "A", "#", None, 5, "t"]}


async def test_arguments_that_no_url_could_hold_are_refused():
    async with client_of(exposed(search, person)) as client:
        assert (await result(client, "search", text="x" * 60_000))["text"] == "x" * 60_000
        assert "route_url_length" in await failure(client, "search", text="x" * 70_000)
        assert "route_url_length" in await failure(client, "person", name="x" * 70_000)
