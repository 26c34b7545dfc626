"""An app that has authentication middleware of its own, with and without OAuth."""

from typing import Any

import pytest
from litestar import Litestar, Request, Router, post
from litestar.exceptions import NotAuthorizedException
from litestar.middleware import (
    AbstractAuthenticationMiddleware,
    ASGIMiddleware,
    AuthenticationResult,
    DefineMiddleware,
)
from litestar.middleware.session.server_side import ServerSideSessionConfig
from litestar.plugins import InitPlugin
from litestar.security.jwt import JWTAuth
from litestar.security.session_auth import SessionAuth

from mcp_core import (
    DeclarationError,
    MCPPlugin,
    mcp_options,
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


class KeyAuth(AbstractAuthenticationMiddleware):
    async def authenticate_request(self, connection):
        if connection.headers.get("x-api-key") != "open":
            raise NotAuthorizedException("Wrong key")
        return AuthenticationResult(user="keyholder", auth=None)


async def test_without_oauth_the_apps_own_middleware_says_who_calls():
    app = exposed(me, app={"middleware": [KeyAuth]})
    async with serve(app) as url, http_client(base_url=url) as http:
        async with connect(f"{url}/mcp", headers={"x-api-key": "open"}) as client:
            assert await result(client, "me") == {"user": "keyholder", "exempt": False}
        assert (await http.post("/mcp", **request("tools/list"))).status_code == 401


def nobody(*_):
    return None


def subject(ctx):
    return ctx.token.subject


def jwt(**options):
    return JWTAuth("s" * 32, retrieve_user_handler=nobody, **options)


def session(**options):
    backend = ServerSideSessionConfig()
    return SessionAuth(session_backend_config=backend, retrieve_user_handler=nobody, **options)


DEFENCES = {
    "own": {"middleware": [KeyAuth]},
    "own, own key": {"middleware": [DefineMiddleware(KeyAuth, exclude_from_auth_key="open")]},
    "jwt": {"on_app_init": [jwt().on_app_init]},
    "jwt, own key": {"on_app_init": [jwt(exclude_opt_key="open").on_app_init]},
    "session": {"on_app_init": [session().on_app_init]},
    "session, own key": {"on_app_init": [session(exclude_opt_key="open").on_app_init]},
}
every_defence = pytest.mark.parametrize("defence", DEFENCES.values(), ids=DEFENCES)


@every_defence
def test_without_a_user_hook_to_take_over_from_the_middleware_start_up_stops(defence):
    with pytest.raises(DeclarationError, match="Give MCPPlugin a `user` hook"):
        catalog_of(exposed(me, auth=plain_auth(), app=defence))


async def test_without_a_user_hook_middleware_of_an_unknown_kind_is_not_passed_either():
    class Lock(ASGIMiddleware):
        exclude_opt_key = "exclude_from_auth"

        async def handle(self, scope, receive, send, next_app):
            raise NotAuthorizedException("Locked")

    app = exposed(me, auth=plain_auth(), app={"middleware": [Lock()]})
    async with client_of(app, headers=bearer("ada")) as client:
        assert await failure(client, "me") == "401 Unauthorized: Locked"


@every_defence
async def test_a_verified_caller_passes_the_apps_middleware_over_mcp_and_nowhere_else(defence):
    app = exposed(me, auth=plain_auth(), user=subject, app=defence)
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


async def test_a_guard_on_the_app_meets_the_hooks_user_at_the_endpoint_and_at_the_route():
    def active(connection, handler):
        if not connection.user["active"]:
            raise NotAuthorizedException

    layers = {"middleware": [KeyAuth], "guards": [active]}
    app = exposed(me, auth=plain_auth(), user=lambda ctx: {"active": True}, app=layers)
    async with client_of(app, headers=bearer("ada")) as client:
        assert (await result(client, "me"))["user"] == {"active": True}


async def test_a_token_does_not_pass_the_middleware_of_a_router():
    admin = Router("/admin", route_handlers=[me], middleware=[KeyAuth])
    app = exposed(admin, auth=plain_auth(), user=subject, app={"middleware": [KeyAuth]})
    async with client_of(app, headers=bearer("ada")) as client:
        assert await failure(client, "me") == "401 Unauthorized: Wrong key"


async def test_middleware_from_a_later_plugin_is_passed_too():
    class Accounts(InitPlugin):
        def on_app_init(self, app_config):
            app_config.middleware.insert(0, KeyAuth)
            return app_config

    plugins = [MCPPlugin(name="test", auth=plain_auth(), user=subject), Accounts()]
    app = Litestar([me], plugins=plugins, opt=mcp_options(), logging_config=None)
    async with client_of(app, headers=bearer("ada")) as client:
        assert (await result(client, "me"))["user"] == "ada"


async def test_a_layer_can_keep_the_apps_middleware_running_for_verified_callers():
    layers = {"middleware": [KeyAuth], "opt": mcp_options() | {"exclude_from_auth": False}}
    app = exposed(me, auth=plain_auth(), user=subject, app=layers)
    async with client_of(app, headers=bearer("a")) as client:
        assert await failure(client, "me") == "401 Unauthorized: Wrong key"
