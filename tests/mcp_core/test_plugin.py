"""The plugin's arguments, and its endpoint inside apps as teams have them."""

import logging

import pytest
from litestar import Litestar, Request, Response, asgi, get, post
from litestar.config.allowed_hosts import AllowedHostsConfig
from litestar.config.compression import CompressionConfig
from litestar.config.csrf import CSRFConfig
from litestar.datastructures import MutableScopeHeaders
from litestar.middleware.session.client_side import CookieBackendConfig
from litestar.middleware.session.server_side import ServerSideSessionConfig
from litestar.params import FromQuery

from mcp_core import DeclarationError, Limits, MCPPlugin, mcp_options
from tests.support.wire import RESOURCE, bearer, http_of, mcp_app, plain_auth, request


@get("/greet", cache=True, opt=mcp_options())
async def greet(name: FromQuery[str]) -> dict[str, str]:
    return {"hello": name}


@post("/crash", opt=mcp_options())
async def crash() -> None:
    raise KeyError("hunter2")


def call(tool, headers=None, **arguments):
    return request("tools/call", {"name": tool, "arguments": arguments}, headers=headers)


async def stamp(message, scope):
    if message["type"] == "http.response.start":
        MutableScopeHeaders.from_message(message)["x-stamp"] = "1"


class TenantRequest(Request):
    tenant = "blue"


async def audit_guard(request, handler):
    assert (request.tenant, request.method in ("GET", "POST")) == ("blue", True)
    await request.body()


APPS = {
    "allowed hosts": {"allowed_hosts": AllowedHostsConfig(["shop.example"])},
    "before_send": {"before_send": [stamp]},
    "catch-all": {
        "exception_handlers": {Exception: lambda _, e: Response(str(e), status_code=500)}
    },
    "compression": {"compression_config": CompressionConfig("gzip", minimum_size=1)},
    "cookie sessions": {"middleware": [CookieBackendConfig(b"x" * 16).middleware]},
    "csrf": {"csrf_config": CSRFConfig("secret")},
    "debug": {"debug": True},
    "guard of a request class": {"guards": [audit_guard], "request_class": TenantRequest},
    "stored sessions": {"middleware": [ServerSideSessionConfig().middleware]},
}


@pytest.mark.parametrize("kind", APPS)
async def test_calls_are_answered_and_crashes_masked_in_an_app_with(kind):
    host, names = {"host": "shop.example"}, ["Zoé", "a\0b", "Zoé"]
    async with http_of(mcp_app(greet, crash, public_url=RESOURCE, app=APPS[kind])) as http:
        replies = [await http.post("/mcp", **call("greet", host, name=name)) for name in names]
        crashed = await http.post("/mcp", **call("crash", host))
    assert [reply.json()["result"]["structuredContent"]["hello"] for reply in replies] == names
    assert "Reference" in crashed.json()["result"]["content"][0]["text"]
    assert "hunter2" not in crashed.text


def mounting(inner, **options):
    mount = asgi("/shop", is_mount=True, copy_scope=True)(inner)
    return Litestar([mount], logging_config=None, **options)


async def test_a_mounted_app_serves_calls_and_the_metadata_that_its_challenge_names():
    resource = "https://shop.example/shop/mcp"
    inner = mcp_app(greet, auth=plain_auth(resource=resource, audiences=[RESOURCE]))
    async with http_of(mounting(inner, lifespan=[lambda _: inner.lifespan()])) as http:
        refusal = await http.post("/shop/mcp", **call("greet", name="Ada"))
        named = refusal.headers["www-authenticate"].split('"')[1]
        metadata = await http.get(named.removeprefix("https://shop.example"))
        reply = await http.post("/shop/mcp", **call("greet", bearer("ada"), name="Ada"))
    assert metadata.json()["resource"] == resource
    assert reply.json()["result"]["structuredContent"] == {"hello": "Ada"}


async def test_a_mounted_app_that_nobody_started_says_so(caplog):
    async with http_of(mounting(mcp_app())) as http:
        await http.get("/shop/favicon.ico")
        assert "lifespan" not in caplog.text
        assert (await http.post("/shop/mcp", **request("tools/list"))).status_code == 404
    assert "enter `app.lifespan()`" in caplog.text


async def test_the_audit_line_names_a_user_that_the_apps_own_middleware_found(caplog):
    def signing_in(app):
        async def middleware(scope, receive, send):
            scope["user"] = {"id": 7, "password": "hunter2"}
            await app(scope, receive, send)

        return middleware

    caplog.set_level(logging.INFO, "moorage.audit")
    async with http_of(mcp_app(greet, app={"middleware": [signing_in]})) as http:
        await http.post("/mcp", **call("greet", name="Ada"))
    [line] = [record.fields for record in caplog.records if record.name == "moorage.audit"]
    assert line["subject"] == "7"


def test_a_second_plugin_cannot_publish_the_routes_that_the_first_protects():
    private = MCPPlugin(name="shop", auth=plain_auth())
    public = MCPPlugin(name="help", auth=None, path="/help")
    with pytest.raises(DeclarationError, match="an app takes one"):
        Litestar([greet], plugins=[private, public], logging_config=None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("allowed_hosts", "*.shop.example"),
        ("forward_headers", "Cookie"),
        ("page_size", 0),
        ("list_ttl", -1),
        ("list_ttl", float("inf")),
        ("recheck_seconds", 0),
        ("version", 1.0),
        ("unknown_arguments", "reject"),
    ],
)
def test_a_wrong_argument_stops_start_up_by_its_name(name, value):
    with pytest.raises(DeclarationError, match=name):
        mcp_app(**{name: value})


@pytest.mark.parametrize("value", [0, None, "60", float("nan")])
def test_a_limit_that_is_no_positive_number_stops_start_up(value):
    with pytest.raises(DeclarationError, match="call_seconds"):
        mcp_app(limits=Limits(call_seconds=value))


def test_a_wrong_rate_stops_start_up():
    with pytest.raises(ValueError, match="600/minute"):
        mcp_app(limits=Limits(rate="fast"))
