"""Subscriptions before 2026-07-28, where they belong to a session and not to its stream.

Each request may land on another worker. So the store holds a session's URIs, each with the digest
that its subscriber last read, and the bus tells the worker that holds the stream what is new.
"""

import asyncio
import secrets
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import msgspec

from mcp_core.bus import BusUnavailableError
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.results import Result
from mcp_core.subscriptions.listening import check_count, why_not
from mcp_core.subscriptions.reading import lacks_scopes, read_first
from mcp_core.subscriptions.subscriber import UNKNOWN, Subscriber

if TYPE_CHECKING:
    from mcp_core.live.streams import Stream

KEEP_SECONDS = 3600
"""How long a session's subscriptions outlast its stream."""

_STREAMED = ""
"""A field that the session's stream sets. If the stream misses it later, the record was lost."""


class _News(msgspec.Struct, omit_defaults=True):
    added: str | None = None
    digest: bytes = UNKNOWN
    removed: str | None = None
    stream: bytes | None = None
    """The only stream that may stay open."""


async def subscribe(ctx: RequestContext, session: str) -> Result:
    live, uri, key = ctx.server.live, _uri(ctx), _key(session)
    if live.subscriptions.family_of(ctx.server, uri) is None:
        raise await why_not(ctx, uri)
    digest = await read_first(ctx, uri)
    known = await live.bus.read(key)
    check_count(ctx, len(known.keys() - {_STREAMED} | {uri}))
    await live.bus.write(key, {uri: digest}, _keep_seconds(ctx))
    try:  # again, since requests that arrive together all pass the first count
        check_count(ctx, len((await live.bus.read(key)).keys() - {_STREAMED}))
    except ProtocolError:
        await live.bus.write(key, {uri: known.get(uri)}, _keep_seconds(ctx))
        raise
    _announce(ctx, session, _News(added=uri, digest=digest))
    return {}


async def unsubscribe(ctx: RequestContext, session: str) -> Result:
    if (uri := _uri(ctx)) and len(uri) <= ctx.server.config.limits.uri_length:
        await ctx.server.live.bus.write(_key(session), {uri: None}, _keep_seconds(ctx))
        _announce(ctx, session, _News(removed=uri))
    return {}


async def forget(ctx: RequestContext, session: str) -> None:
    """End the session's stream and its subscriptions."""
    _announce(ctx, session, _News(stream=b""))
    bus = ctx.server.live.bus
    with suppress(BusUnavailableError):  # they expire by themselves
        if fields := await bus.read(_key(session)):
            await bus.write(_key(session), dict.fromkeys(fields), _keep_seconds(ctx))


async def stream(ctx: RequestContext, session: str) -> None:
    """Hold the session's GET stream open. An earlier one ends, so that nothing is sent twice."""
    with (
        ctx.server.live.streams.hold(ctx) as held,
        closing(_SessionSubscriber(ctx, held, _key(session))) as subscriber,
    ):
        _announce(ctx, session, _News(stream=subscriber.name))
        with suppress(BusUnavailableError):  # the end of the outage brings another try
            await subscriber.reconcile()
        await ctx.reply.emit()
        await subscriber.serve({})


class _SessionSubscriber(Subscriber):
    __slots__ = ("_is_behind", "_is_new", "_key", "_stop_listening", "_syncing", "name")

    def __init__(self, ctx: RequestContext, stream: "Stream", key: str) -> None:
        super().__init__(ctx, stream)
        self.name = secrets.token_bytes(8)
        self._key = key
        self._syncing: asyncio.Task[None] | None = None
        self._is_behind = False
        self._is_new = True
        self._stop_listening = ctx.server.live.bus.subscribe(key, self._hear)

    def close(self) -> None:
        self._stop_listening()
        if self._syncing is not None:
            self._syncing.cancel()
        super().close()

    def on_interval(self) -> None:
        super().on_interval()
        self._reconcile_soon()

    def on_refusal(self, status: int) -> None:
        # A new stream would only inherit the URI, so it stays silent until it can be read again.
        if status == 401:
            self.stream.end()

    async def reconcile(self) -> None:
        """Agree with the store, and restore the record if Redis has lost it."""
        bus, before = self.ctx.server.live.bus, [*self.subscriptions]
        stored = await bus.read(self._key)
        is_whole = stored.pop(_STREAMED, None) is not None
        for uri in before:
            if is_whole and uri not in stored:
                self.remove(uri)
        for uri in stored.keys() - self.subscriptions.keys():
            if subscription := self.add(uri):
                # Nobody knows how much of what an earlier stream sent reached the client.
                subscription.digest = UNKNOWN if is_whole and self._is_new else stored[uri]
                self.check(subscription)
        self._is_new = False
        lost = () if is_whole else self.subscriptions.keys() - stored.keys()
        fields = dict.fromkeys([_STREAMED, *lost], UNKNOWN)
        await bus.write(self._key, fields, _keep_seconds(self.ctx))

    def _hear(self, data: bytes | None) -> None:
        news = msgspec.json.decode(data, type=_News) if data else _News()
        if news.stream is not None:
            if news.stream != self.name:
                self.stream.end()
            return
        if news.removed is not None:
            self.remove(news.removed)
        if news.added is not None and (subscription := self.add(news.added)):
            if lacks_scopes(self.ctx, subscription.topic.family.entry):
                self.stream.end()  # the client has a wider token now, and will come back with it
                return
            subscription.confirm(news.digest)
            self.check(subscription)  # it may have changed since that read
        self._reconcile_soon()

    def _reconcile_soon(self) -> None:
        self._is_behind = True
        if self._syncing is None:
            self._syncing = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        try:
            while self._is_behind and not self.stream.is_ended:
                self._is_behind = False
                with suppress(BusUnavailableError):
                    await self.reconcile()
        finally:
            self._syncing = None


def _key(session: str) -> str:
    return f"subscriptions/{session}"


def _keep_seconds(ctx: RequestContext) -> float:
    return KEEP_SECONDS + ctx.server.config.recheck_seconds


def _uri(ctx: RequestContext) -> str:
    if not isinstance(uri := ctx.params.get("uri"), str):
        raise ProtocolError("The URI must be a string.")
    return uri


def _announce(ctx: RequestContext, session: str, news: _News) -> None:
    ctx.server.live.bus.publish(_key(session), msgspec.json.encode(news))
