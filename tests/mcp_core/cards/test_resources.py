import re

import pytest
from litestar import Controller, get, post
from mcp import MCPError

from mcp_core import Card, DeclarationError, MCPPlugin, mcp_options
from tests.support.wire import both_eras, client_of, mcp_app

CARD = "shop/card.html"


class OrderController(Controller):
    path = "/orders"
    opt = mcp_options(endpoint=True, hide=False)

    @get(opt=mcp_options(ui=CARD))
    async def show(self) -> str:
        return "shown"

    @post("/pay", opt=mcp_options(visibility="card"))
    async def pay(self) -> str:
        return "paid"

    @post("/note", opt=mcp_options(visibility="model", root=True))
    async def note(self) -> str:
        return "noted"

    @get("/print", opt=mcp_options(ui=CARD, root=False))
    async def print(self) -> str:
        return "printed"


async def metas(client):
    return {tool.name: (tool.meta or {}).get("ui") for tool in (await client.list_tools()).tools}


async def linked_uri(app):
    async with client_of(app) as client:
        return (await metas(client))["greet"]["resourceUri"]


@both_eras
async def test_a_tool_links_to_its_card_which_is_served_as_written(app_with, mode):
    app = app_with(greet={"ui": CARD}, again={"ui": "./shop//card.html"}, plain={})
    async with client_of(app, mode=mode) as client:
        meta = await metas(client)
        uri = meta["greet"]["resourceUri"]
        assert re.fullmatch(r"ui://shop/card\.html\?v=[0-9a-f]{12}", uri)
        assert (
            meta["again"] == meta["greet"] == {"resourceUri": uri, "visibility": ["model", "app"]}
        )
        assert meta["plain"] is None
        assert [each.uri for each in (await client.list_resources()).resources] == [uri]
        assert (await client.list_resource_templates()).resource_templates == []
        [content] = (await client.read_resource(uri)).contents
        assert (content.uri, content.mime_type) == (uri, "text/html;profile=mcp-app")
        assert (content.text, content.meta) == ("<!doctype html><p>Café</p>", None)


async def test_a_card_gets_a_new_uri_when_it_changes_and_only_then(app_with, ui):
    (ui / CARD).write_text('<script src="card.js"></script>')
    (ui / "shop/card.js").write_text("one()")
    first = await linked_uri(app_with(greet={"ui": CARD}))
    assert await linked_uri(app_with(greet={"ui": CARD})) == first
    assert await linked_uri(app_with(greet={"ui": Card(CARD, prefers_border=False)})) != first
    (ui / "shop/card.js").write_text("two()")
    assert await linked_uri(app_with(greet={"ui": CARD})) != first


async def test_the_plain_uri_and_old_ones_give_the_current_card_but_not_to_keep(app_with):
    async with client_of(app_with(greet={"ui": CARD})) as client:
        current = await client.read_resource((await metas(client))["greet"]["resourceUri"])
        assert current.ttl_ms > 0
        for uri in "ui://shop/card.html", "ui://shop/card.html?v=0123456789ab":
            result = await client.read_resource(uri)
            assert (result.contents[0].uri, result.ttl_ms) == (uri, 0)
            assert result.contents[0].text == current.contents[0].text


async def test_only_the_files_that_tools_name_are_served(app_with, ui):
    (ui / "draft.html").write_text("<p>Draft</p>")
    async with client_of(app_with(greet={"ui": CARD})) as client:
        for uri in "ui://draft.html", "ui://../secret.html", "ui://shop/card.html.bak":
            with pytest.raises(MCPError, match="not found"):
                await client.read_resource(uri)


async def test_a_file_name_is_escaped_in_the_uri(app_with, ui):
    (ui / "été {1}.html").write_text("<p>Summer</p>")
    async with client_of(app_with(greet={"ui": "été {1}.html"})) as client:
        uri = (await metas(client))["greet"]["resourceUri"]
        assert uri.startswith("ui://%C3%A9t%C3%A9%20%7B1%7D.html?v=")
        assert (await client.read_resource(uri)).contents[0].text == "<p>Summer</p>"


async def test_what_a_card_asks_of_its_frame_is_in_its_content_and_in_the_list(app_with):
    card = Card(
        CARD,
        connect_domains=["wss://live.example"],
        resource_domains=["https://*.cdn.example"],
        frame_domains=["https://maps.example"],
        base_uri_domains=["https://cdn.example"],
        permissions=["camera", "clipboard_write"],
        domain="shop.cards.example",
        prefers_border=False,
    )
    async with client_of(app_with(greet={"ui": card})) as client:
        [listed] = (await client.list_resources()).resources
        [content] = (await client.read_resource(listed.uri)).contents
    assert listed.meta == content.meta
    assert content.meta["ui"] == {
        "csp": {
            "connectDomains": ["wss://live.example"],
            "resourceDomains": ["https://*.cdn.example"],
            "frameDomains": ["https://maps.example"],
            "baseUriDomains": ["https://cdn.example"],
        },
        "permissions": {"camera": {}, "clipboardWrite": {}},
        "domain": "shop.cards.example",
        "prefersBorder": False,
    }


async def test_visibility_says_who_may_call_and_what_a_host_needs_is_listed(ui):
    async with client_of(mcp_app(OrderController, ui_base=ui)) as client:
        visibility = {name: meta["visibility"] for name, meta in (await metas(client)).items()}
    assert visibility.pop("order_show") == ["model", "app"]
    assert visibility.pop("order_pay") == ["app"]
    assert "order_print" not in visibility
    assert {"order_note", "call_tool"} < visibility.keys()
    assert all(audience == ["model"] for audience in visibility.values())


async def test_the_model_can_neither_find_nor_proxy_a_tool_for_cards(ui):
    async with client_of(mcp_app(OrderController, ui_base=ui)) as client:
        for name, arguments in [
            ("list_toolboxes", {}),
            ("open_toolbox", {"name": "order"}),
            ("search_tools", {"query": "order pay"}),
        ]:
            text = (await client.call_tool(name, arguments)).content[0].text
            assert "order_show" in text
            assert "order_pay" not in text
        assert (await client.call_tool("call_tool", {"name": "order_pay"})).is_error
        assert (await client.call_tool("order_pay")).content[0].text == "paid"


async def test_a_controllers_endpoint_serves_the_cards_of_its_tools(ui):
    async with client_of(mcp_app(OrderController, ui_base=ui), "/orders/mcp") as client:
        uri = (await metas(client))["show"]["resourceUri"]
        assert "Café" in (await client.read_resource(uri)).contents[0].text


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ("shop/missing.html", "there is no file 'shop/missing.html'"),
        ("shop", "there is no file"),
        ("", "there is no file"),
        ("../secret.html", "inside ui_base"),
        ("link.html", "inside ui_base"),
        ("/etc/hostname", "inside ui_base"),
        (Card(CARD, connect_domains=["api.example"]), "connect_domains[0]"),
        (Card(CARD, connect_domains="https://api.example"), "takes lists"),
        (Card(CARD, frame_domains=["https://a.example; script-src *"]), "frame_domains[0]"),
        (Card(CARD, permissions=["clipboard"]), "permissions[0]"),
    ],
)
def test_a_wrong_card_stops_start_up(refusal, ui, card, words):
    (ui / "link.html").symlink_to(ui.parent / "secret.html")
    message = refusal(greet={"ui": card})
    assert "Greet" in message
    assert words in message


def test_one_file_cannot_have_two_policies(refusal):
    wider = Card(CARD, permissions=["camera"])
    assert "Share one Card" in refusal(greet={"ui": CARD}, other={"ui": wider})


def test_a_card_needs_a_ui_base():
    app = mcp_app(OrderController)
    with pytest.raises(DeclarationError, match=r"set MCPPlugin\(ui_base="):
        app.plugins.get(MCPPlugin).servers(app)
