"""A route sees who calls, in an app that has defences of its own, and those stay up."""

from typing import Any

import pytest
from litestar import Controller, Litestar, Request, Router, get, post
from litestar.config.compression import CompressionConfig
from litestar.config.csrf import CSRFConfig
from litestar.di import NamedDependency, Provide
from litestar.exceptions import NotAuthorizedException
from litestar.middleware import AbstractAuthenticationMiddleware, AuthenticationResult
from litestar.middleware.session.server_side import ServerSideSessionConfig
from litestar.params import FromPath, FromQuery
from litestar.plugins import InitPlugin
from litestar.security.jwt import JWTAuth
from litestar.security.session_auth import SessionAuth

from mcp_core import (
    DeclarationError,
    MCPPlugin,
    RequestContext,
    mcp_options,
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


@post("/me")
async def me(request: Request) -> dict[str, Any]:
    return {"user": request.user, "exempt": "exclude_from_auth" in request.route_handler.opt}


@get("/seen")
async def seen(request: Request, ctx: NamedDependency[RequestContext]) -> dict[str, Any]:
    token = verified_token(request)
    return {
        "headers": dict(request.headers),
        "address": request.client.host,
        "scopes": token and token.scopes,
        "method": ctx.method,
    }


class KeyAuth(AbstractAuthenticationMiddleware):
    async def authenticate_request(self, connection):
        if connection.headers.get("x-api-key") != "open":
            raise NotAuthorizedException("Wrong key")
        return AuthenticationResult(user="keyholder", auth=None)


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

    with pytest.raises(DeclarationError, match="Rename the parameter"):
        catalog_of(exposed(show))


async def test_without_oauth_the_apps_own_middleware_says_who_calls():
    app = exposed(me, app={"middleware": [KeyAuth]})
    async with serve(app) as url, http_client(base_url=url) as http:
        async with connect(f"{url}/mcp", headers={"x-api-key": "open"}) as client:
            assert await result(client, "me") == {"user": "keyholder", "exempt": False}
        assert (await http.post("/mcp", **request("tools/list"))).status_code == 401


def nobody(*_):
    return None


@pytest.mark.parametrize(
    "defence",
    [
        {"middleware": [KeyAuth]},
        {"on_app_init": [JWTAuth("s" * 32, retrieve_user_handler=nobody).on_app_init]},
        {
            "on_app_init": [
                SessionAuth(
                    session_backend_config=ServerSideSessionConfig(), retrieve_user_handler=nobody
                ).on_app_init
            ]
        },
    ],
    ids=["own", "jwt", "session"],
)
async def test_a_verified_caller_passes_the_apps_middleware_over_mcp_and_nowhere_else(defence):
    app = exposed(me, auth=plain_auth(), app=defence)
    async with serve(app) as url, http_client(base_url=url) as http:
        async with connect(f"{url}/mcp", headers=bearer("ada")) as client:
            assert await result(client, "me") == {"user": "ada", "exempt": False}
        assert (await http.post("/me")).status_code == 401
        assert (await http.post("/me", headers=bearer("ada"))).status_code == 401
        call = request("tools/call", {"name": "me"}, headers={"x-api-key": "open"})
        assert (await http.post("/mcp", **call)).status_code == 401


async def test_the_user_hook_gives_routes_the_apps_own_user():
    users = {"ada": {"id": 1}}
    app = exposed(
        me,
        auth=plain_auth(),
        user=lambda ctx: users.get(ctx.token.subject),
        app={"middleware": [KeyAuth]},
    )
    async with http_of(app) as http:
        ada, eve = [
            await http.post("/mcp", **request("tools/call", {"name": "me"}, headers=bearer(name)))
            for name in ("ada", "eve")
        ]
    assert ada.json()["result"]["structuredContent"]["user"] == {"id": 1}
    assert eve.status_code == 403


async def test_a_token_does_not_pass_the_middleware_of_a_router():
    admin = Router("/admin", route_handlers=[me], middleware=[KeyAuth])
    app = exposed(admin, auth=plain_auth(), app={"middleware": [KeyAuth]})
    async with client_of(app, headers=bearer("ada")) as client:
        assert await failure(client, "me") == "401 Unauthorized: Wrong key"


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


async def test_middleware_from_a_later_plugin_is_passed_too():
    class Accounts(InitPlugin):
        def on_app_init(self, app_config):
            app_config.middleware.insert(0, KeyAuth)
            return app_config

    plugins = [MCPPlugin(name="test", auth=plain_auth()), Accounts()]
    app = Litestar([me], plugins=plugins, opt=mcp_options(), logging_config=None)
    async with client_of(app, headers=bearer("ada")) as client:
        assert (await result(client, "me"))["user"] == "ada"


async def test_a_layer_can_keep_the_apps_middleware_running_for_verified_callers():
    layers = {"middleware": [KeyAuth], "opt": mcp_options() | {"exclude_from_auth": False}}
    async with client_of(exposed(me, auth=plain_auth(), app=layers), headers=bearer("a")) as client:
        assert await failure(client, "me") == "401 Unauthorized: Wrong key"
