"""Subscribers for tests: one that speaks the wire, and the official client."""

import asyncio
import json
import warnings
from contextlib import asynccontextmanager, suppress

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.wire import http_client, request

OLD = "2025-11-25"
UPDATED = "notifications/resources/updated"
QUIET = 0.06  # longer than a burst, so that whatever was held back has come


async def until(condition, seconds=15):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


class Ear:
    def __init__(self):
        self.messages, self.heard, self.has_ended = [], [], False

    async def hears(self, *uris):
        """Wait for these URIs, check that no other comes, and start afresh."""
        with suppress(TimeoutError):
            await until(lambda: set(uris) <= set(self.heard))
        await asyncio.sleep(QUIET)
        heard, self.heard = self.heard, []
        assert set(heard) == set(uris), heard
        return heard

    async def ends(self):
        await until(lambda: self.has_ended)

    @asynccontextmanager
    async def at(self, http, *target, **options):
        async def read():
            with suppress(httpx2.TransportError):
                async for line in response.aiter_lines():
                    if line.startswith("data:"):
                        self.messages.append(message := json.loads(line[5:]))
                        if message.get("method") == UPDATED:
                            self.heard.append(message["params"]["uri"])
            self.has_ended = True

        async with http.stream(*target, **options) as response:
            assert "event-stream" in response.headers["content-type"], await response.aread()
            reader = asyncio.create_task(read())
            try:
                yield self
            finally:
                reader.cancel()
                await asyncio.wait([reader])


def listen_request(*uris, **options):
    params = {"notifications": {"resourceSubscriptions": list(uris)}}
    return request("subscriptions/listen", params, **options)


async def post(url, **message):
    async with http_client() as http:
        return await http.post(url, **message)


@asynccontextmanager
async def listening(url, *uris, **options):
    """An acknowledged `subscriptions/listen` stream."""
    async with (
        http_client() as http,
        Ear().at(http, "POST", url, **listen_request(*uris, **options)) as ear,
    ):
        await until(lambda: ear.messages)
        ear.agreed = ear.messages[0]["params"]["notifications"].get("resourceSubscriptions", [])
        yield ear


class Session:
    """A session of an older revision. Each request names the worker that it goes to."""

    async def open(self, url, headers=None):
        self.headers = {"mcp-protocol-version": OLD} | (headers or {})
        hello = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": {"name": "test"}}
        opened = await post(url, **request("initialize", hello, revision=OLD, headers=headers))
        self.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        return self

    async def ask(self, url, verb, uri):
        message = request(f"resources/{verb}", {"uri": uri}, revision=OLD, headers=self.headers)
        return await post(url, **message)

    async def subscribe(self, url, uri):
        assert (await self.ask(url, "subscribe", uri)).json()["result"] == {}

    @asynccontextmanager
    async def stream(self, url):
        headers = self.headers | {"accept": "text/event-stream"}
        async with http_client() as http, Ear().at(http, "GET", url, headers=headers) as ear:
            yield ear


@asynccontextmanager
async def official(url, uri, mode, http=None):
    """The official client, subscribed in the way of its era."""
    ear = Ear()

    async def note(message):
        if mode == "legacy" and getattr(message, "method", None) == UPDATED:
            ear.heard.append(str(message.params.uri))

    async def read(events):
        async for event in events:
            ear.heard.append(event.uri)

    async with (
        http_client(**http or {}) as sender,
        Client(
            streamable_http_client(url, http_client=sender),
            mode=mode,
            message_handler=note,
            cache=None,
        ) as ear.client,
    ):
        if mode == "legacy":
            with warnings.catch_warnings(action="ignore"):  # that it is of an older revision
                await ear.client.subscribe_resource(uri)
            yield ear
            return
        async with ear.client.listen(resource_subscriptions=[uri]) as events:
            reader = asyncio.create_task(read(events))
            try:
                yield ear
            finally:
                reader.cancel()
