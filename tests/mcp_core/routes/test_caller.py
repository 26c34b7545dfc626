"""A route sees who calls, in an app that has defences of its own, and those stay up."""

from typing import Any

import pytest
from litestar import Controller, Request, Router, get, post
from litestar.config.compression import CompressionConfig
from litestar.config.csrf import CSRFConfig
from litestar.di import NamedDependency, Provide
from litestar.exceptions import PermissionDeniedException
from litestar.params import FromPath, FromQuery

from mcp_core import (
    DeclarationError,
    RequestContext,
    require_scopes,
    verified_token,
)
from tests.support.routes import catalog_of, exposed, failure, result
from tests.support.servers import serve
from tests.support.wire import (
    bearer,
    client_of,
    connect,
    http_client,
    http_of,
    plain_auth,
    request,
)


@get("/seen")
async def seen(request: Request, ctx: NamedDependency[RequestContext]) -> dict[str, Any]:
    token = verified_token(request)
    return {
        "headers": dict(request.headers),
        "address": request.client.host,
        "scopes": token and token.scopes,
        "method": ctx.method,
    }


async def test_a_route_sees_the_token_the_address_the_locale_and_the_credentials():
    sent = bearer("ada+read") | {
        "cookie": "a=1",
        "x-api-key": "k",
        "accept-language": "fr-CA,fr;q=0.9",
    }
    app = exposed(seen, auth=plain_auth())
    async with client_of(app, headers=sent | {"x-other": "no"}) as client:
        got = await result(client, "seen")
    headers = got.pop("headers")
    assert got == {"address": "127.0.0.1", "scopes": ["read"], "method": "tools/call"}
    assert headers.keys() == {*sent, "host", "accept"}
    assert headers.items() >= sent.items()


async def test_a_guard_that_goes_by_a_proxys_header_sees_the_caller_and_not_the_proxy():
    def inside_only(connection, handler):
        if connection.headers.get("x-forwarded-for", connection.client.host) != "127.0.0.1":
            raise PermissionDeniedException

    app = exposed(Router("/inside", route_handlers=[seen], guards=[inside_only]))
    async with client_of(app, headers={"x-forwarded-for": "203.0.113.9"}) as client:
        assert await failure(client, "seen") == "403 Forbidden"


async def test_the_forwarded_headers_can_be_chosen():
    app = exposed(seen, forward_headers=["X-Tenant"])
    async with client_of(app, headers={"x-tenant": "acme", "cookie": "a=1"}) as client:
        assert (await result(client, "seen"))["headers"].keys() == {"x-tenant", "host", "accept"}


async def test_the_context_is_harmless_over_plain_http():
    async with http_of(exposed(seen)) as http:
        assert (await http.get("/seen")).json()["method"] == ""


async def test_an_app_keeps_a_ctx_of_its_own():
    async def own() -> str:
        return "mine"

    @get()
    async def show(ctx: NamedDependency[str]) -> str:
        return ctx

    async with client_of(exposed(show, app={"dependencies": {"ctx": Provide(own)}})) as client:
        assert await result(client, "show") == "mine"


def test_a_query_parameter_named_ctx_stops_start_up_and_is_not_lost_in_silence():
    @get()
    async def show(ctx: FromQuery[str]) -> None: ...

    async def view(ctx: FromQuery[str]) -> None: ...

    @get(dependencies={"view": Provide(view)})
    async def indirect(view: NamedDependency[None]) -> None: ...

    for handler in (show, indirect):
        with pytest.raises(DeclarationError, match="Rename the parameter"):
            catalog_of(exposed(handler))


async def test_tools_work_under_csrf_compression_allowed_hosts_and_a_prefix():
    @post("/notes/{id:int}")
    async def save(id: FromPath[int], request: Request) -> list[Any]:
        return [id, request.cookies["theme"], request.url.path, "x" * 1000]

    defences = {
        "path": "/api",
        "csrf_config": CSRFConfig(secret="s"),
        "compression_config": CompressionConfig("gzip"),
        "allowed_hosts": ["localhost"],
    }
    headers = {"cookie": "theme=dark; csrftoken=stale", "host": "localhost"}
    async with serve(exposed(save, app=defences)) as url, http_client(headers=headers) as http:
        async with connect(f"{url}/api/mcp", headers=headers) as client:
            got = await result(client, "save", id=1)
        assert (await http.post(f"{url}/api/notes/1")).status_code == 403
    assert got == {"result": [1, "dark", "/api/notes/1", "x" * 1000]}


async def test_a_root_path_is_kept_even_where_a_value_repeats_it():
    @get("/files/{name:str}")
    async def show(name: FromPath[str], request: Request) -> list[str]:
        return [name, request.scope["root_path"]]

    app = exposed(show)

    async def behind_proxy(scope, receive, send):
        if scope["type"] == "http":
            scope |= {"root_path": "/shop", "path": "/shop" + scope["path"]}
        await app(scope, receive, send)

    async with client_of(behind_proxy) as client:
        assert await result(client, "show", name="shop") == {"result": ["shop", "/shop"]}


async def test_scopes_give_the_step_up_directly_and_through_a_proxy():
    class Rooms(Controller):
        guards = [require_scopes("read")]

        @post(guards=[require_scopes("write")])
        async def book(self) -> None: ...

    calls = [{"name": "rooms_book"}, {"name": "call_tool", "arguments": {"name": "rooms_book"}}]
    async with http_of(exposed(Rooms, auth=plain_auth(), toolboxes=True)) as http:
        for call in calls:
            few = await http.post("/mcp", **request("tools/call", call, headers=bearer("a+read")))
            assert few.status_code == 403
            assert 'scope="read write"' in few.headers["www-authenticate"]
            sent = request("tools/call", call, headers=bearer("a+read+write"))
            assert not (await http.post("/mcp", **sent)).json()["result"].get("isError")
