"""One stream's subscriptions: what it has yet to be told, and the reads that keep it honest."""

import asyncio
import logging
import random
from collections.abc import Mapping
from contextvars import Context
from time import monotonic
from typing import TYPE_CHECKING, Any

from mcp_core.context import RequestContext
from mcp_core.subscriptions.reading import is_passing, read_again, status_of
from mcp_core.subscriptions.topics import BURST_SECONDS, Family
from mcp_core.transport.reply import event

if TYPE_CHECKING:
    from mcp_core.live.streams import Stream

UNKNOWN = b""
"""In place of a digest, when there is no saying what the client last read."""

_UNREADABLE = b"unreadable"
_LOG_SECONDS = 60

logger = logging.getLogger("moorage.mcp")


class Subscription:
    """One URI of one stream, spelled as the client spelled it."""

    __slots__ = ("digest", "is_owed", "is_readable", "subscriber", "topic", "uri", "was_told")

    def __init__(
        self, subscriber: "Subscriber", uri: str, family: Family, variables: Mapping[str, Any]
    ) -> None:
        self.subscriber = subscriber
        self.uri = uri
        self.digest = UNKNOWN
        self.is_readable = False
        """Whether the last read succeeded. Until one does, changes are not passed on."""
        self.is_owed = False
        """Whether a change is waiting for a read."""
        self.was_told = False
        """Whether the client has been sent to read something newer than `digest`."""
        self.topic = family.join(self, variables, subscriber.ctx.scope["path_params"])

    def confirm(self, digest: bytes) -> None:
        """Note that the subscriber could read it."""
        self.digest, self.is_readable = digest, True
        self.topic.family.feed(self.topic)

    def hear(self, is_certain: bool) -> None:
        # A tenant's digest is kept exact, or another tenant's change could seem to be its own.
        if is_certain and self.is_readable and not self.topic.family.path_params:
            self.was_told = True
            self.subscriber.tell(self)
        else:
            self.is_owed |= is_certain
            self.subscriber.check(self)


class Subscriber:
    """Holds at most one unsent notification for each URI, however far its client falls behind."""

    __slots__ = ("_checking", "_due", "_timer", "_unsent", "ctx", "stream", "subscriptions")

    def __init__(self, ctx: RequestContext, stream: "Stream") -> None:
        self.ctx = ctx
        self.stream = stream
        self.subscriptions: dict[str, Subscription] = {}
        self._unsent: dict[str, None] = {}
        self._due: dict[Subscription, None] = {}
        self._checking: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def add(self, uri: str) -> Subscription | None:
        """Start to listen, before any read. None if the URI is not one that can be watched."""
        server = self.ctx.server
        if uri not in self.subscriptions:
            if (found := server.live.subscriptions.family_of(server, uri)) is None:
                return None
            self.subscriptions[uri] = Subscription(self, uri, *found)
        return self.subscriptions[uri]

    def remove(self, uri: str) -> None:
        if (subscription := self.subscriptions.pop(uri, None)) is not None:
            subscription.topic.family.leave(subscription, subscription.topic)
            self._unsent.pop(uri, None)
            self._due.pop(subscription, None)

    def tell(self, subscription: Subscription) -> None:
        self._unsent[subscription.uri] = None
        self.stream.wake()

    def check(self, subscription: Subscription) -> None:
        """Read it soon, and tell the client if it has changed."""
        self._due[subscription] = None
        if self._checking is None and self._timer is not None:
            self._checking = asyncio.create_task(self._check_due(), context=Context())

    async def serve(self, params: Mapping[str, Any]) -> None:
        """Send notifications, each with these params beside its URI, until the stream ends."""
        _let_go_of_request(self.ctx)
        # At random, so that streams which opened together are not read together ever after.
        self._set_timer(random.uniform(0.5, 1))
        for subscription in [*self._due]:
            self.check(subscription)
        while await self.stream.wait():
            if self._unsent:
                await self.ctx.reply.emit(self._take_events(params))
        if self._unsent and self.ctx.server.live.streams.is_closing:
            await self.ctx.reply.emit(self._take_events(params))

    def close(self) -> None:
        for pending in (self._timer, self._checking):
            if pending is not None:
                pending.cancel()
        self._timer = None
        for uri in [*self.subscriptions]:
            self.remove(uri)

    def on_interval(self) -> None:
        for subscription in self.subscriptions.values():
            self.check(subscription)

    def on_refusal(self, status: int) -> None:
        """The subscriber may no longer read one of its resources."""
        self.stream.end()

    def _take_events(self, params: Mapping[str, Any]) -> bytes:
        uris, self._unsent = self._unsent, {}
        head = {"jsonrpc": "2.0", "method": "notifications/resources/updated"}
        return b"".join(event(head | {"params": {"uri": uri, **params}}) for uri in uris)

    def _set_timer(self, share: float = 1) -> None:
        seconds = self.ctx.server.config.recheck_seconds * share
        self._timer = asyncio.get_running_loop().call_later(seconds, self._tick)

    def _tick(self) -> None:
        self._set_timer()
        self.on_interval()

    async def _check_due(self) -> None:
        try:
            while self._due:
                for subscription in [*self._due]:
                    async with subscription.topic.family.reads:
                        if subscription in self._due:
                            del self._due[subscription]
                            await self._check(subscription)
                if self._due:
                    await asyncio.sleep(BURST_SECONDS)
        finally:
            self._checking = None

    async def _check(self, subscription: Subscription) -> None:
        was_owed, was_told = subscription.is_owed, subscription.was_told
        subscription.is_owed = subscription.was_told = False
        failure = None
        try:
            digest = await read_again(self.ctx, subscription.uri)
        except Exception as error:
            digest, failure = _UNREADABLE, error
        if self.subscriptions.get(subscription.uri) is not subscription:
            return
        # Once told, a client may have read a state that has since been undone unnoticed.
        is_news = digest != subscription.digest or was_told
        if failure is None:
            subscription.confirm(digest)
            is_news |= was_owed
        elif is_passing(failure):  # nothing was learnt, so nothing is forgotten
            _log(subscription.topic.family, failure)
            subscription.was_told |= was_told or was_owed
            is_news = was_owed and subscription.is_readable
        else:
            subscription.digest, subscription.is_readable = digest, False
            if (status := status_of(failure)) in (401, 403):
                self.on_refusal(status)
                return
        if is_news:
            self.tell(subscription)


def _let_go_of_request(ctx: RequestContext) -> None:
    """A stream may last for hours, and from now on needs only the scope."""
    ctx.body = b""
    for parsed in (ctx.params, ctx.headers):
        if isinstance(parsed, dict):
            parsed.clear()


def _log(family: Family, error: Exception) -> None:
    if monotonic() >= family.quiet_until:
        family.quiet_until = monotonic() + _LOG_SECONDS
        logger.warning(
            "%s could not be read for its subscribers", family.entry.name, exc_info=error
        )
