"""A controller as an MCP server of its own, bound to the parameters in its URL."""

from typing import Any

import pytest
from litestar import Controller, Router, get
from litestar.params import FromPath, FromQuery
from mcp import MCPError

from mcp_core import DeclarationError, mcp_options, prompt
from tests.support.routes import catalog_of, exposed, failure, result, tools_of
from tests.support.servers import serve
from tests.support.wire import bearer, both_eras, client_of, connect, http_of, plain_auth, request

INVOICE = "app://accounts/{account_id}/invoices/{number}"


class Accounts(Controller):
    """Help with one account's invoices."""

    path = "/accounts/{account_id:int}"
    opt = mcp_options(endpoint=True, title="Account")

    @get("/invoices/{number:int}", opt=mcp_options(resource=INVOICE))
    async def invoice(self, account_id: FromPath[int], number: FromPath[int]) -> list[int]:
        return [account_id, number]

    @get("/balance", opt=mcp_options(resource="app://balance"))
    async def balance(self, account_id: FromPath[int]) -> int:
        return account_id

    @get("/name", opt=mcp_options(hide=False))
    async def title(self, account_id: FromPath[int]) -> int:
        return account_id

    @get("/audit", opt=mcp_options(hide=True))
    async def audit(self) -> None: ...

    @prompt()
    async def chase(self, account_id: FromPath[int], tone: FromQuery[str]) -> str:
        return f"Chase {account_id}, {tone}."


@both_eras
async def test_the_url_binds_the_path_parameters(mode):
    async with client_of(exposed(Accounts, toolboxes=True), "/accounts/7/mcp", mode=mode) as client:
        tools = await tools_of(client)
        (chase,) = (await client.list_prompts()).prompts
        assert client.instructions == "Help with one account's invoices."
        assert await result(client, "invoice", number=1) == {"result": [7, 1]}
        got = await client.get_prompt("chase", {"tone": "gently"})
    assert tools.keys() == {"invoice", "balance", "title"}
    assert tools["invoice"].input_schema["properties"].keys() == {"number"}
    assert [each.name for each in chase.arguments] == ["tone"]
    assert got.messages[0].content.text == "Chase 7, gently."


@pytest.mark.parametrize("unknown", ["refuse", "ignore"])
async def test_no_argument_or_uri_overrides_what_is_bound(unknown):
    app = exposed(Accounts, unknown_arguments=unknown)
    async with client_of(app, "/accounts/7/mcp") as client:
        if unknown == "refuse":
            assert "Unknown argument" in await failure(client, "invoice", number=1, account_id=8)
        else:
            assert await result(client, "invoice", number=1, account_id=8) == {"result": [7, 1]}
        own = await client.read_resource("app://accounts/7/invoices/2")
        assert own.contents[0].text == "[7,2]"
        assert (await client.read_resource("app://balance")).contents[0].text == "7"
        for other in ["8/invoices/2", "x/invoices/2", "7/invoices/..%2F..%2F8%2Finvoices%2F2"]:
            with pytest.raises(MCPError, match="not found"):
                await client.read_resource(f"app://accounts/{other}")


async def test_only_what_says_so_is_on_the_global_server_too():
    async with client_of(exposed(Accounts, app={"opt": mcp_options(hide=False)})) as client:
        assert (await tools_of(client)).keys() == {"accounts_title"}
        assert await result(client, "accounts_title", account_id=9) == {"result": 9}


async def test_the_sub_path_can_be_named_and_the_base_can_come_from_routers():
    class Desk(Controller):
        path = "/desk"
        opt = mcp_options(endpoint="/assistant", hide=False)

        @get()
        async def where(self, site: FromPath[str]) -> list[Any]:
            return [site]

    app = exposed(Router("/{site:str}", route_handlers=[Desk]), app={"path": "/api"})
    async with serve(app) as url:
        async with connect(f"{url}/api/caf%C3%A9/desk/assistant") as client:
            assert await result(client, "where") == {"result": ["café"]}
        async with connect(f"{url}/api/mcp") as client:
            assert await result(client, "desk_where", site="b") == {"result": ["b"]}


async def test_an_endpoint_is_an_audience_of_its_own():
    async with http_of(exposed(Accounts, auth=plain_auth())) as http:
        refused = await http.post("/accounts/7/mcp", **request("tools/list", headers=bearer("ada")))
        document = await http.get("/.well-known/oauth-protected-resource/accounts/7/mcp")
    assert refused.status_code == 401
    assert "oauth-protected-resource/accounts/7/mcp" in refused.headers["www-authenticate"]
    assert document.json()["resource"] == "https://shop.example/accounts/7/mcp"


@pytest.mark.parametrize(
    ("base", "endpoint", "fix"),
    [
        ("/", True, "/mcp is taken"),
        ("/a", "/thing", "a route has the path /a/thing"),
        ("/a", "/{x:int}", "fixed sub-path"),
    ],
)
def test_an_endpoint_with_no_place_of_its_own_stops_start_up(base, endpoint, fix):
    class Things(Controller):
        path = base
        opt = mcp_options(endpoint=endpoint)

        @get("/thing")
        async def thing(self) -> None: ...

    with pytest.raises(DeclarationError, match=fix):
        catalog_of(exposed(Things))
