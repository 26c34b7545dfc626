"""Talking to an endpoint a message at a time, in any revision, and reading its streams."""

import asyncio
import json
from contextlib import asynccontextmanager

from mcp_types import methods

from tests.support.wire import MODERN, request

EVERYTHING = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}


class Peer:
    """A client that checks all it receives against the SDK's types for its revision."""

    def __init__(self, http, revision, capabilities, headers):
        self.http = http
        self.revision = revision
        self.capabilities = capabilities
        self.headers = {"mcp-protocol-version": revision} | (headers or {})

    def request(self, method, params=None, *, id=1, headers=None):
        return request(
            method,
            params,
            id=id,
            revision=self.revision,
            capabilities=self.capabilities,
            headers=self.headers | (headers or {}),
        )

    async def post(self, method, params=None, **options):
        return await self.http.post("/mcp", **self.request(method, params, **options))

    async def send(self, message, http=None):
        """Post a notification or a response."""
        message = {"jsonrpc": "2.0"} | message
        return await (http or self.http).post("/mcp", json=message, headers=self.headers)

    @asynccontextmanager
    async def stream(self, method, params=None, **options):
        """The reply's messages, as they arrive."""
        sent = self.request(method, params, **options)
        async with self.http.stream("POST", "/mcp", **sent) as response:
            messages = self._checked(method, response)
            try:
                yield messages
            finally:
                await messages.aclose()

    async def all(self, method, params=None, **options):
        async with self.stream(method, params, **options) as messages:
            return [message async for message in messages]

    async def call(self, name, arguments=None, **params):
        """The last message of a tool call."""
        return (await self.all("tools/call", {"name": name, "arguments": arguments} | params))[-1]

    async def _checked(self, asked, response):
        async for message in _messages(response):
            if "result" in message:
                methods.validate_server_result(asked, self.revision, message["result"])
            elif "method" in message and "id" in message:
                methods.parse_server_request(message["method"], self.revision, message["params"])
            elif "method" in message:
                method, params = message["method"], message["params"]
                methods.parse_server_notification(method, self.revision, params)
            yield message


async def _messages(response):
    if response.headers["content-type"] == "application/json":
        yield json.loads(await response.aread())
        return
    async for line in response.aiter_lines(max_line_length=None):
        if line.startswith("data:"):
            yield json.loads(line.removeprefix("data:"))


async def peer_of(http, revision=MODERN, *, capabilities=EVERYTHING, headers=None):
    """A `Peer` that has shaken hands, if its revision does."""
    peer = Peer(http, revision, capabilities, headers)
    if revision != MODERN:
        client = {"name": "tests", "version": "1"}
        params = {"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client}
        response = await peer.post("initialize", params)
        methods.validate_server_result("initialize", revision, response.json()["result"])
        peer.headers["mcp-session-id"] = response.headers["mcp-session-id"]
    return peer


def text_of(message):
    return message["result"]["content"][0]["text"]


async def soon(awaitable):
    """Wait for something that should not take long, without hanging if it never comes."""
    return await asyncio.wait_for(awaitable, 20)
