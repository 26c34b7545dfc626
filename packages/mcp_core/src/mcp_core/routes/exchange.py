"""The server's side of one in-process request: it feeds the body in and keeps the response."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from litestar.types import ASGIApp, Message

from mcp_core.context import RequestContext
from mcp_core.limits import MIB
from mcp_core.live.spool import Spool
from mcp_core.routes.unwinding import STARTED, Started, tell_hooks, unwind, unwrap

EXCHANGE_KEY = "mcp_exchange"
"""Marks the scope of an in-process request. Nothing that comes over the network can set it."""

_HELD_BYTES = MIB


class Exchange:
    """At most `limit` bytes of the response are kept, and then the client seems to hang up."""

    # The defaults sit on the class, so that a request pays only for what it sets.
    status = 0
    headers: Iterable[tuple[bytes, bytes]] = ()
    size = 0
    is_over = False
    error: Exception | None = None
    """What the app raised and then turned into a response."""
    value: Any = None
    """What a prompt or an injected function returned."""
    spools_for: RequestContext | None = None
    """Set this, and a large body goes to `spool`. Only its start then stays in `chunks`."""
    spool: Spool | None = None
    on_end: Callable[[], object] | None = None
    _ended: asyncio.Event | None = None

    def __init__(self, body: bytes, limit: int) -> None:
        self.chunks: list[bytes] = []
        self._body: bytes | None = body
        self._limit = limit

    async def run(self, app: ASGIApp, scope: Any) -> None:
        """Whatever ends the request early, its dependencies hear of it before the caller does."""
        scope[EXCHANGE_KEY] = self
        started: Started = []
        token = STARTED.set(started)
        try:
            await app(scope, self.receive, self.send)
        except BaseException as raised:
            failure = unwrap(raised)
            await unwind(started, failure)
            if not self.status:
                await tell_hooks(scope)
            if failure is raised:
                raise
        else:
            if self.error is not None:
                await unwind(started, self.error)
            return
        finally:
            STARTED.reset(token)
        raise failure

    async def receive(self) -> Any:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body, "more_body": False}
        if not self.is_over:
            self._ended = self._ended or asyncio.Event()
            await self._ended.wait()
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.headers = message.get("headers", ())
        elif message["type"] == "http.response.body":
            if not self.is_over:
                self.size += len(chunk := message.get("body", b""))
                if self.spools_for is not None and self.size > _HELD_BYTES:
                    self._spool(chunk, self.spools_for)
                else:
                    self.chunks.append(chunk)
            if message.get("more_body"):
                if self.size > self._limit:
                    self._end()
                await asyncio.sleep(0)  # a stream that never waits could not be stopped
            else:
                self._end()

    def _spool(self, chunk: bytes, ctx: RequestContext) -> None:
        if self.spool is None:
            self.spool = Spool(ctx)
            for each in self.chunks:
                self.spool.write(each)
            self.chunks.append(chunk[:_HELD_BYTES])
        self.spool.write(chunk)

    def _end(self) -> None:
        self.is_over = True
        if self._ended is not None:
            self._ended.set()
        if self.on_end is not None:
            self.on_end()
