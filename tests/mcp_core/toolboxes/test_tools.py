"""The tools that find and run the others."""

import logging

import pytest
from litestar import Controller, delete, get, post
from litestar.params import FromPath, FromQuery

from mcp_core import Tool, mcp_options, prompt, require_scopes
from tests.support.servers import serve
from tests.support.wire import (
    bearer,
    both_eras,
    client_of,
    connect,
    http_client,
    mcp_app,
    plain_auth,
    request,
)

BUILT_IN = {"list_toolboxes", "open_toolbox", "search_tools", "call_read_only", "call_tool"}
CANCELLED = []


class RoomController(Controller):
    """Find and inspect meeting rooms."""

    path = "/rooms"
    opt = mcp_options(title="Rooms")

    @get("/{room_id:int}")
    async def show(self, room_id: FromPath[int]) -> dict[str, int]:
        """Show one room, with its bookings."""
        return {"id": room_id}

    @get(opt=mcp_options(root=True))
    async def index(self) -> list[int]:
        """List every room in the café's building."""
        return [1]

    @prompt()
    async def summarise(self, room_id: FromQuery[int]) -> str:
        return f"Summarise room {room_id}"

    @prompt(root=True)
    async def plan(self) -> str:
        return "Plan the week"


class BookingController(Controller):
    """Make and cancel bookings."""

    path = "/bookings"
    opt = mcp_options()

    @delete("/{booking_id:int}", guards=[require_scopes("write")])
    async def cancel(self, booking_id: FromPath[int]) -> None:
        """Cancel a booking."""
        CANCELLED.append(booking_id)

    @post(opt=mcp_options(visibility="card"))
    async def click(self) -> str:
        """Make a booking from the card."""
        return "clicked"


class SlowTool(Tool):
    toolbox = "vault"

    async def call(self) -> str:
        await self.ctx.progress(1, 2)
        return "secret"


def app(**options):
    return mcp_app(
        RoomController,
        BookingController,
        primitives=[SlowTool],
        auth=plain_auth(),
        visible_to=lambda ctx, entry: entry.toolbox != "vault" or ctx.user == "root",
        **options,
    )


@pytest.fixture(scope="module")
async def url():
    async with serve(app()) as url:
        yield f"{url}/mcp"


@pytest.fixture(scope="module")
async def client(url):
    async with connect(url, headers=bearer("ada+write")) as client:
        yield client


async def data(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


async def failure(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_the_list_holds_the_root_tools_and_the_built_in_ones_whatever_is_opened(client):
    await data(client, "open_toolbox", name="booking")
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools.keys() == BUILT_IN | {"room_index", "booking_click"}
    assert all(tools[name].meta["ui"]["visibility"] == ["model"] for name in BUILT_IN)
    assert tools["call_read_only"].annotations.read_only_hint is True
    assert tools["call_tool"].annotations.read_only_hint is False
    assert "search_tools" in client.instructions


async def test_without_toolboxes_everything_is_listed_flat():
    async with client_of(app(toolboxes=False), headers=bearer("ada")) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["booking_cancel", "booking_click", "room_index", "room_show"]
        assert client.instructions is None


async def test_toolboxes_are_described_by_their_controllers(client):
    assert (await data(client, "list_toolboxes"))["toolboxes"] == [
        {
            "name": "booking",
            "description": "Make and cancel bookings.",
            "tools": ["booking_cancel"],
        },
        {
            "name": "room",
            "title": "Rooms",
            "description": "Find and inspect meeting rooms.",
            "tools": ["room_index", "room_show"],
        },
    ]


async def test_opening_gives_full_definitions_and_the_proxy_for_each(client):
    rooms = await data(client, "open_toolbox", name="room")
    bookings = await data(client, "open_toolbox", name="booking")
    assert rooms["tools"][1]["inputSchema"]["required"] == ["room_id"]
    assert rooms["tools"][1]["call_with"] == "call_read_only"
    assert [each["name"] for each in rooms["prompts"]] == ["room_summarise"]
    assert [tool["call_with"] for tool in bookings["tools"]] == ["call_tool"]
    assert len((await client.list_prompts()).prompts) == 2


async def test_an_unknown_toolbox_is_answered_with_the_nearest_visible_one(client):
    assert "'room'" in await failure(client, "open_toolbox", name="rooms")
    assert "mean 'vault'" not in await failure(client, "open_toolbox", name="vault")


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("cancel my booking", ["booking_cancel", "room_show"]),
        ("Cancelled", ["booking_cancel"]),
        ("showRoom", ["room_show", "room_index"]),
        ("CAFE", ["room_index"]),
        ("card click slow", []),
        ("", []),
    ],
)
async def test_search_ranks_across_toolboxes(client, query, names):
    found = await data(client, "search_tools", query=query)
    assert [tool["name"] for tool in found["tools"]] == names


@pytest.mark.parametrize("proxy", ["call_read_only", "call_tool"])
async def test_a_proxied_call_gives_what_a_call_by_name_does(client, proxy):
    direct = await client.call_tool("room_show", {"room_id": 3})
    proxied = await client.call_tool(proxy, {"name": "room_show", "arguments": {"room_id": 3}})
    assert proxied == direct
    assert direct.structured_content == {"id": 3}


async def test_the_read_only_proxy_refuses_any_other_tool(client):
    CANCELLED.clear()
    target = {"name": "booking_cancel", "arguments": {"booking_id": 1}}
    assert "call_tool" in await failure(client, "call_read_only", **target)
    assert CANCELLED == []
    await client.call_tool("call_tool", target)
    assert CANCELLED == [1]


@pytest.mark.parametrize("name", ["nothing", "slow", "booking_click", "call_tool"])
async def test_a_proxy_reaches_nothing_hidden_from_the_model_nor_another_proxy(client, name):
    assert "Unknown tool" in await failure(client, "call_tool", name=name)


async def test_an_argument_error_returns_the_targets_schema(client):
    text = await failure(client, "call_tool", name="room_show", arguments={"room_id": "x"})
    assert '"required":["room_id"]' in text


async def test_arguments_that_arrive_as_json_text_are_decoded(client):
    assert await data(client, "call_tool", name="room_show", arguments='{"room_id": 4}') == {
        "id": 4
    }


async def test_a_proxied_call_gets_the_targets_step_up(url):
    arguments = {"name": "booking_cancel", "arguments": {"booking_id": 1}}
    sent = request(
        "tools/call", {"name": "call_tool", "arguments": arguments}, headers=bearer("bob")
    )
    async with http_client() as http:
        response = await http.post(url, **sent)
    assert response.status_code == 403
    assert 'scope="write"' in response.headers["www-authenticate"]


@both_eras
async def test_a_proxied_call_gets_the_targets_progress_and_audit_line(url, mode, caplog):
    caplog.set_level(logging.INFO, "moorage.audit")
    steps = []

    async def on_progress(value, total, message):
        steps.append((value, total))

    async with connect(url, headers=bearer("root"), mode=mode) as client:
        await client.call_tool("call_tool", {"name": "slow"}, progress_callback=on_progress)
    assert steps == [(1, 2)]
    lines = [record.fields for record in caplog.records if record.name == "moorage.audit"]
    assert [(line["name"], line["outcome"]) for line in lines] == [("slow", "ok")]


async def test_search_tells_numbers_apart():
    class Forms(Controller):
        @get("/a")
        async def first(self) -> None:
            """Get form 109."""

        @get("/b")
        async def second(self) -> None:
            """Get form 1099."""

    async with client_of(mcp_app(Forms, app={"opt": mcp_options()})) as client:
        found = await data(client, "search_tools", query="1099")
    assert [tool["name"] for tool in found["tools"]] == ["forms_second"]
