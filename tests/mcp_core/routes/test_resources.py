"""GET routes as resources, and the completion of their variables."""

from typing import Annotated, Any, Literal

import pytest
from litestar import Controller, get, post
from litestar.di import NamedDependency, Provide
from litestar.exceptions import NotFoundException, PermissionDeniedException
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Redirect
from mcp import MCPError
from mcp_types import ResourceTemplateReference

from mcp_core import DeclarationError, mcp_options
from tests.support.routes import catalog_of, exposed, result
from tests.support.wire import both_eras, client_of

ROOM = "app://rooms/{room_id}{?day,floor,tags,pageSize}"


@get("/rooms/{room_id:int}", opt=mcp_options(resource=ROOM, cache_ttl=60))
async def room(
    room_id: FromPath[int],
    day: FromQuery[str | None] = None,
    floor: FromQuery[int] = 0,
    tags: FromQuery[list[str] | None] = None,
    size: Annotated[int, QueryParameter(name="pageSize")] = 1,
) -> list[Any]:
    """One room."""
    if room_id == 404:
        raise NotFoundException("No such room")
    if room_id == 500:
        raise ValueError("db password is hunter2")
    return [room_id, day, floor, tags, size]


@both_eras
async def test_a_resource_is_listed_and_read_and_stays_a_tool(mode):
    async with client_of(exposed(room), mode=mode) as client:
        (template,) = (await client.list_resource_templates()).resource_templates
        uri = "app://rooms/7?floor=2&day=a%26b&tags=x,y&pageSize=3"
        read = await client.read_resource(uri)
        assert await result(client, "room", room_id=7) == {"result": [7, None, 0, None, 1]}
    assert (template.name, template.uri_template) == ("room", ROOM)
    assert (template.description, template.mime_type) == ("One room.", "application/json")
    (content,) = read.contents
    assert (content.uri, content.mime_type) == (uri, "application/json")
    assert content.text == '[7,"a&b",2,["x","y"],3]'
    assert mode == "legacy" or read.ttl_ms == 60_000


@pytest.mark.parametrize(("mode", "missing"), [("auto", -32602), ("legacy", -32002)])
async def test_failures_have_the_codes_of_their_revision(mode, missing):
    codes = {"404": missing, "abc": missing, "7?floor=top": -32602, "500": -32603}
    async with client_of(exposed(room), mode=mode) as client:
        for tail, code in codes.items():
            with pytest.raises(MCPError) as caught:
                await client.read_resource(f"app://rooms/{tail}")
            assert caught.value.code == code
            assert "hunter2" not in str(caught.value)


async def test_the_content_is_text_or_a_blob_by_its_type():
    @get("/notes", opt=mcp_options(resource="app://notes", mime_type="text/markdown"))
    async def notes() -> str:
        return "# Hé"

    @get("/logo", opt=mcp_options(resource="app://logo", mime_type="image/png"))
    async def logo() -> bytes:
        return b"PNG"

    @get("/old", opt=mcp_options(resource="app://old"))
    async def old() -> Redirect:
        return Redirect("/notes")

    async with client_of(exposed(notes, logo, old)) as client:
        listed = {each.uri: each.mime_type for each in (await client.list_resources()).resources}
        (text,) = (await client.read_resource("app://notes")).contents
        (blob,) = (await client.read_resource("app://logo")).contents
        with pytest.raises(MCPError, match="Location: /notes"):
            await client.read_resource("app://old")
    assert listed == {"app://notes": "text/markdown", "app://logo": "image/png", "app://old": None}
    assert (text.text, text.mime_type) == ("# Hé", "text/markdown")
    assert (blob.blob, blob.mime_type) == ("UE5H", "image/png")


async def test_a_resource_is_never_cut():
    @get(opt=mcp_options(resource="app://long", max_bytes=10))
    async def long() -> str:
        return "x" * 11

    async with client_of(exposed(long)) as client:
        with pytest.raises(MCPError, match=r"limit of 10 bytes \(max_bytes\).*changed nothing"):
            await client.read_resource("app://long")


@pytest.mark.parametrize(
    ("verb", "options", "fix"),
    [
        (get, {"resource": "app://x/{id}/{nmae}"}, "'nmae'.*The route has: id, name"),
        (get, {"resource": "app://x"}, "needs 'id', so add it to `resource`"),
        (get, {"resource": "x/{id}"}, "scheme"),
        (post, {"resource": "app://x/{id}"}, "only a GET route"),
        (get, {"subscribe": True}, "`subscribe` needs a `resource`"),
        (get, {"resource": "app://x/{id}", "complete": {"di": list}}, "`complete` names 'di'"),
    ],
)
def test_a_mistaken_resource_stops_start_up(verb, options, fix):
    @verb("/{id:int}", opt=mcp_options(**options))
    async def thing(id: FromPath[int], name: FromQuery[str] = "") -> None: ...

    with pytest.raises(DeclarationError, match=f"thing: .*{fix}"):
        catalog_of(exposed(thing))


SHELF = "app://shops/{shop}/shelves/{shelf}{?side}"


async def shelves() -> list[str]:
    return ["top", "tall", "bottom"]


def own_shop(connection, _):
    if connection.path_params["shop"] != 7:
        raise PermissionDeniedException("Not your shop")


def closed_to_robots(app):
    async def middleware(scope, receive, send):
        if (b"x-robot", b"yes") in scope["headers"]:
            raise PermissionDeniedException("No robots")
        await app(scope, receive, send)

    return middleware


class Shops(Controller):
    path = "/shops/{shop:int}"
    guards = [own_shop]
    middleware = [closed_to_robots]
    dependencies = {"shelves": Provide(shelves)}

    def shelf_names(self, typed, arguments, shelves: NamedDependency[list[str]]):
        return [f"{name}-{arguments['shop']}" for name in shelves if name.startswith(typed)]

    @get("/{shelf:str}", opt=mcp_options(resource=SHELF, complete={"shelf": shelf_names}))
    async def show(
        self, shelf: FromPath[str], side: FromQuery[Literal["left", "right"]] = "left"
    ) -> str:
        return shelf


async def suggest(client, name, typed, **others):
    reference = ResourceTemplateReference(uri=SHELF)
    done = await client.complete(reference, {"name": name, "value": typed}, others)
    return done.completion.values


async def test_variables_are_completed_from_literals_and_from_a_function():
    async with client_of(exposed(Shops)) as client:
        assert await suggest(client, "side", "r") == ["right"]
        assert await suggest(client, "shelf", "t", shop="7") == ["top-7", "tall-7"]


async def test_a_completion_function_runs_under_the_guards_and_middleware_of_its_route():
    async with client_of(exposed(Shops)) as client:
        with pytest.raises(MCPError, match="Not your shop"):
            await suggest(client, "shelf", "t", shop="8")
        assert await suggest(client, "shelf", "t") == []
    async with client_of(exposed(Shops), headers={"x-robot": "yes"}) as client:
        with pytest.raises(MCPError, match="No robots"):
            await suggest(client, "shelf", "t", shop="7")


async def test_a_completion_function_may_be_a_generator_and_may_run_out():
    async def connection():
        rows = ["top"]
        yield rows
        rows.clear()

    def shelves(typed, rows):
        yield from rows

    def sides(typed):
        return next(iter([]))

    uri = "app://{shelf}/{side}"
    options = mcp_options(resource=uri, complete={"shelf": shelves, "side": sides})

    @get(opt=options, dependencies={"rows": Provide(connection)})
    async def show(shelf: FromQuery[str], side: FromQuery[str]) -> None: ...

    template = ResourceTemplateReference(type="ref/resource", uri=uri)
    async with client_of(exposed(show)) as client:
        found = await client.complete(template, {"name": "shelf", "value": ""})
        assert found.completion.values == ["top"]
        with pytest.raises(MCPError, match="Something went wrong"):
            await client.complete(template, {"name": "side", "value": ""})
