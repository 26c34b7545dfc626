"""Talking to an MCP endpoint: with the official client, or a message at a time."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from litestar import Litestar
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.provider import AccessToken
from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY

from mcp_core import MCPPlugin, OAuth
from tests.support.servers import serve

MODERN = "2026-07-28"
REVISIONS = [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"]
RESOURCE = "https://shop.example/mcp"

both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


def mcp_app(*handlers, app=None, **plugin):
    """An app with the plugin. `app` holds Litestar's own keywords."""
    plugin = {"name": "test", "auth": None} | plugin
    return Litestar(
        handlers, plugins=[MCPPlugin(**plugin)], **{"logging_config": None} | (app or {})
    )


class PlainTokens:
    """Takes the token `ada+read+write` for the user `ada` with those two scopes."""

    async def verify_token(self, token):
        subject, *scopes = token.split("+")
        return AccessToken(
            token=token,
            client_id="tests",
            subject=subject,
            scopes=scopes,
            resource=RESOURCE,
            expires_at=2**32,
        )


def plain_auth(**options):
    servers = ["https://login.example"]
    return OAuth(
        **{"resource": RESOURCE, "authorization_servers": servers, "verifier": PlainTokens()}
        | options
    )


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def http_client(**options):
    """A client for loopback, which spares itself the loading of certificates."""
    return httpx2.AsyncClient(**{"verify": False, "timeout": 30, "trust_env": False} | options)


@asynccontextmanager
async def connect(url, *, headers=None, **options):
    """The official client, at an endpoint's URL. `mode="legacy"` opens with `initialize`."""
    async with (
        http_client(headers=headers) as http,
        Client(
            streamable_http_client(url, http_client=http), **{"cache": None} | options
        ) as client,
    ):
        yield client


@asynccontextmanager
async def client_of(app, path="/mcp", **options):
    """Serve `app` and connect the official client to it."""
    async with serve(app) as url, connect(url + path, **options) as client:
        yield client


def request(method, params=None, *, revision=MODERN, headers=None, capabilities=None, id=1):
    """The `json` and `headers` of a well-formed POST."""
    params = dict(params or {})
    sent = {"accept": "application/json, text/event-stream", "mcp-protocol-version": revision}
    if revision == MODERN:
        params["_meta"] = {
            PROTOCOL_VERSION_META_KEY: revision,
            CLIENT_CAPABILITIES_META_KEY: capabilities or {},
        } | params.get("_meta", {})
        sent["mcp-method"] = method
        if isinstance(name := params.get(NAME_BEARING_METHODS.get(method)), str):
            sent["mcp-name"] = encode_header_value(name)
    message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    return {"json": message, "headers": sent | (headers or {})}


@asynccontextmanager
async def http_of(app):
    """Serve `app` and yield an HTTP client for it: `await http.post("/mcp", **request(...))`."""
    async with serve(app) as url, http_client(base_url=url) as http:
        yield http
