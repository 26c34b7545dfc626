"""Which routes are exposed, under what names, and how the layers' options add up."""

import pytest
from litestar import Controller, Router, delete, get, patch, post, put
from litestar.params import FromPath
from mcp import MCPError

from mcp_core import DeclarationError, Icon, mcp_options
from tests.support.routes import catalog_of, exposed, result, tools_of
from tests.support.wire import client_of, mcp_app


def plain(name, **keywords):
    async def handler() -> None: ...

    handler.__name__ = handler.__qualname__ = name
    return get(f"/{name}", **keywords)(handler)


def tools(*handlers, **options):
    return catalog_of(mcp_app(*handlers, toolboxes=False, **options)).tools


def test_the_plugin_alone_exposes_nothing():
    assert tools(plain("a")) == {}


def test_any_layer_exposes_and_the_nearest_hides():
    shown, hidden = mcp_options(), mcp_options(hide=True)
    inside = [plain("c"), plain("d", opt=mcp_options(hide=False))]
    handlers = [
        plain("a"),
        plain("b", opt=shown),
        Router("/x", route_handlers=inside, opt=hidden),
        Router("/y", route_handlers=[plain("e"), plain("f", opt=hidden)], opt=shown),
        plain("g", opt=shown, include_in_schema=False),
    ]
    assert tools(*handlers).keys() == {"b", "d", "e"}
    assert tools(*handlers, app={"opt": shown}).keys() == {"a", "b", "d", "e"}


class MeetingRoomController(Controller):
    """Find rooms."""

    path = "/rooms"
    opt = mcp_options(title="Rooms", max_bytes=99, icons=[Icon("https://a.example/room.png")])

    @get("/{room_id:int}")
    async def show(self, room_id: FromPath[int]) -> int:
        """Show one room."""
        return room_id

    @get(opt=mcp_options(name="free", title="Rooms", root=True, max_bytes=5, icons=[]))
    async def index(self) -> None: ...

    @post(summary="Add", description="From OpenAPI.")
    async def add(self) -> None:
        """Overruled."""

    @delete(opt=mcp_options(hide=True))
    async def purge(self) -> None: ...


def test_a_handler_overrides_its_controller_key_by_key():
    found = tools(MeetingRoomController)
    show, free, add = (found[n].options for n in ("meeting_room_show", "free", "meeting_room_add"))
    assert len(found) == 3
    assert (show.title, show.description, show.max_bytes) == (None, "Show one room.", 99)
    assert (free.title, free.description, free.max_bytes) == ("Rooms", None, 5)
    assert (len(show.icons), len(free.icons)) == (1, 0)
    assert (add.title, add.description) == ("Add", "From OpenAPI.")


async def test_a_controller_is_a_toolbox_and_a_function_is_a_root_tool():
    app = mcp_app(MeetingRoomController, plain("status", opt=mcp_options()))
    async with client_of(app) as client:
        listed = await tools_of(client)
        (box,) = (await result(client, "list_toolboxes"))["toolboxes"]
        proxied = {"name": "meeting_room_show", "arguments": {"room_id": 3}}
        assert await result(client, "call_read_only", **proxied) == {"result": 3}
        assert await result(client, "meeting_room_show", room_id=4) == {"result": 4}
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("meeting_room_purge", {})
    assert listed.keys() >= {"free", "status"}
    assert "meeting_room_show" not in listed
    assert (box["name"], box["title"], box["description"]) == (
        "meeting_room",
        "Rooms",
        "Find rooms.",
    )


def test_a_controllers_name_is_that_of_its_toolbox():
    class Rooms(MeetingRoomController):
        opt = mcp_options(name="room")

    catalog = catalog_of(mcp_app(Router("/v1", route_handlers=[Rooms]), toolboxes=False))
    assert catalog.tools.keys() == {"room_show", "room_add", "free"}
    assert catalog.toolboxes["room"].options.description is None
    assert catalog.tools["room_show"].options.max_bytes != 99


class Hidden(Controller):
    opt = mcp_options(hide=True)

    @get("/a")
    async def inherited(self) -> None: ...

    @get("/b", opt=mcp_options(hide=False))
    async def public(self) -> None: ...


def test_a_childs_unrelated_opt_does_not_erase_its_parents_hide():
    class Child(Hidden):
        opt = {"audit": True}

        @get("/c")
        async def added(self) -> None: ...

    assert tools(Child, app={"opt": mcp_options()}).keys() == {"child_public"}


def test_a_childs_options_replace_its_parents():
    class Child(Hidden):
        opt = mcp_options(root=True)

    assert tools(Child).keys() == {"child_inherited", "child_public"}


async def test_the_verb_implies_a_behaviour_and_a_declared_one_replaces_it():
    class Verbs(Controller):
        @get()
        async def read(self) -> None: ...
        @put()
        async def set(self) -> None: ...
        @delete()
        async def drop(self) -> None: ...
        @patch()
        async def edit(self) -> None: ...
        @delete("/x", opt=mcp_options(behaviour=["additive", "closed_world"]))
        async def archive(self) -> None: ...

    async with client_of(exposed(Verbs)) as client:
        hints = {
            name: tool.annotations and tool.annotations.model_dump(exclude_none=True)
            for name, tool in (await tools_of(client)).items()
        }
    writes = {"read_only_hint": False}
    assert hints == {
        "verbs_read": {"read_only_hint": True},
        "verbs_set": {"idempotent_hint": True},
        "verbs_drop": writes | {"destructive_hint": True, "idempotent_hint": True},
        "verbs_edit": None,
        "verbs_archive": writes | {"destructive_hint": False, "open_world_hint": False},
    }


def test_the_options_of_other_features_reach_the_entry(tmp_path):
    (tmp_path / "card.html").write_text("<html></html>")
    options = mcp_options(long_running=True, ui="card.html", visibility="card")
    found = tools(plain("a", opt=options), ui_base=tmp_path)["a"].options
    assert (found.long_running, found.ui, found.visibility) == (True, "card.html", "card")


def versions(handler):
    return [Router(path, route_handlers=[handler]) for path in ("/v1", "/v2")]


def under(**options):
    return [Router("/x", route_handlers=[plain("a")], opt=mcp_options(**options))]


@pytest.mark.parametrize(
    ("handlers", "fix"),
    [
        ([plain("a" * 65)], "Set `name` to at most 64"),
        ([plain("a"), Router("/v2", route_handlers=[plain("a")])], "'a' is taken.*another `name`"),
        (versions(plain("a")), "at /v1/a and at /v2/a. Give one of the routers"),
        ([plain("a", opt=mcp_options(endpoint=True))], "only a controller"),
        (under(endpoint=True), "only a controller"),
        (under(resource="app://a"), "move `resource`"),
    ],
)
def test_a_mistake_stops_start_up_with_its_fix(handlers, fix):
    with pytest.raises(DeclarationError, match=fix):
        catalog_of(exposed(*handlers))


def test_two_handlers_of_one_function_keep_their_own_options():
    async def show(self) -> None: ...

    class Twice(Controller):
        secret = get("/a", opt=mcp_options(hide=True))(show)
        visible = get("/b", opt=mcp_options())(show)

    assert tools(Twice).keys() == {"twice_visible"}
