"""Streams that stay open until something ends them, and the limits on their number."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from mcp_types import INVALID_REQUEST

from mcp_core.auth.gate import gate_of, has_expired
from mcp_core.errors import ProtocolError
from mcp_core.limits import Limits
from mcp_core.transport.reply import KEEP_ALIVE_SECONDS

if TYPE_CHECKING:
    from mcp_core.context import RequestContext

SWEEP_SECONDS = 2.0
_CHECKS_AT_ONCE = 16


class Stream:
    """A reply that its request's task holds open, sleeping in `wait` between events."""

    def __init__(self, streams: "Streams", ctx: "RequestContext", outlives_expiry: bool) -> None:
        self._streams = streams
        self.outlives_expiry = outlives_expiry
        self.ctx = ctx
        self.is_ended = self._is_woken = False
        self._alarm: asyncio.Future[None] | None = None

    def __enter__(self) -> "Stream":
        self.key = self._streams.admit(self.ctx)
        self._streams.held.add(self)
        self._task = asyncio.current_task()
        self._listener = asyncio.create_task(self._end_at_disconnection())
        return self

    def __exit__(self, kind: object, *_: object) -> bool:
        self._listener.cancel()
        self._streams.held.remove(self)
        self._streams.release(self.key)
        was_dropped, self._task = self._task is None, None
        if was_dropped and kind is asyncio.CancelledError and (task := asyncio.current_task()):
            return task.uncancel() == 0
        return False

    async def wait(self) -> bool:
        """Sleep until `wake`, sending keep-alives. False once the stream has to end."""
        while not (self._is_woken or self.is_ended):
            self._alarm = asyncio.get_running_loop().create_future()
            await self._alarm
            if not (self._is_woken or self.is_ended):
                await self.ctx.reply.emit()
        self._is_woken = False
        return not self.is_ended

    def wake(self) -> None:
        """Make `wait` return, now or when it is next called."""
        self._is_woken = True
        self._ring()

    def end(self) -> None:
        self.is_ended = True
        self._ring()

    def tend(self, now: float) -> None:
        reply = self.ctx.reply
        silence = now - reply.sent_at
        if not reply.is_sending:
            if silence > KEEP_ALIVE_SECONDS - SWEEP_SECONDS:
                self._ring()
        elif self.is_ended and silence > SWEEP_SECONDS and self._task is not None:
            # The client has stopped reading, so the task would never see that it has to end.
            reply.is_gone = reply.is_over = True
            self._task.cancel()
            self._task = None

    def _ring(self) -> None:
        if self._alarm is not None and not self._alarm.done():
            self._alarm.set_result(None)

    async def _end_at_disconnection(self) -> None:
        await self.ctx.reply.disconnection()
        self.end()


class Streams:
    """One worker's streams. They share a timer, so that an idle one costs only its memory."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._counts = Counter[str | None]()
        self._total = 0
        self.held: set[Stream] = set()
        self.is_closing = False

    @contextmanager
    def running(self) -> Iterator[None]:
        self.is_closing = False
        timers = [asyncio.create_task(each) for each in (self._keep_alive(), self._check_tokens())]
        try:
            yield
        finally:
            self.close()
            for timer in timers:
                timer.cancel()

    def hold(self, ctx: "RequestContext", *, outlives_expiry: bool = False) -> Stream:
        """A context manager for a stream that ends with its client, its token or the worker."""
        if not ctx.reply.takes_stream:
            raise ProtocolError("Accept text/event-stream.", INVALID_REQUEST, status=406)
        if self.is_closing:
            raise _retry("This worker is shutting down.", 503)
        return Stream(self, ctx, outlives_expiry)

    def admit(self, ctx: "RequestContext") -> str | None:
        """Count one more stream, or refuse it. `release` takes the key that this returns."""
        key = ctx.caller or ctx.address
        if key is not None and self._counts[key] >= (most := self._limits.streams_per_caller):
            raise _retry(f"A caller may hold {most} streams (Limits.streams_per_caller).", 429)
        if self._total >= (most := self._limits.streams_per_worker):
            raise _retry(f"A worker may hold {most} streams (Limits.streams_per_worker).", 503)
        self._counts[key] += 1
        self._total += 1
        return key

    def release(self, key: str | None) -> None:
        self._total -= 1
        self._counts[key] -= 1
        if not self._counts[key]:
            del self._counts[key]

    def close(self) -> None:
        self.is_closing = True
        for stream in self.held:
            stream.end()

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            now = monotonic()
            for stream in self.held:
                stream.tend(now)

    async def _check_tokens(self) -> None:
        """End the streams of tokens that have expired or been revoked."""
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            by_token: dict[int, list[Stream]] = {}
            for stream in self.held:
                if (token := stream.ctx.token) is not None:
                    by_token.setdefault(id(token), []).append(stream)
            groups = iter(by_token.values())
            checks = min(len(by_token), _CHECKS_AT_ONCE)
            await asyncio.gather(*(_end_invalid(groups) for _ in range(checks)))


async def _end_invalid(groups: Iterator[list[Stream]]) -> None:
    for streams in groups:
        ctx = streams[0].ctx
        if await token_holds(ctx) is False:
            for stream in streams:
                if not (stream.outlives_expiry and has_expired(ctx.token)):
                    stream.end()
        await asyncio.sleep(0)


async def token_holds(ctx: "RequestContext") -> bool | None:
    """False once the request's token has expired or been revoked. None if nobody can tell."""
    gate = gate_of(ctx.scope)
    return gate is None or await gate.still_valid(ctx.scope)


def _retry(message: str, status: int) -> ProtocolError:
    return ProtocolError(message, INVALID_REQUEST, status=status, headers={"retry-after": "1"})
