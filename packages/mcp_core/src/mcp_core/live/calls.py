"""Calls in flight: their time limit, their cancellation and their keep-alives.

A timer and a task for each call would cost more than most calls do. So a call is only noted, and
one shared timer adopts the few that are still running at its next tick.
"""

import asyncio
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from time import monotonic

from msgspec import Struct

from mcp_core.asking import CannotAsk
from mcp_core.context import RequestContext
from mcp_core.errors import Interruption, PublicError
from mcp_core.live.streams import Streams
from mcp_core.reports import CallCancelled, progress_token
from mcp_core.transport.reply import KEEP_ALIVE_SECONDS

TICK_SECONDS = 0.05
_NESTED = nullcontext()


class Calls:
    def __init__(self, call_seconds: float, streams: Streams) -> None:
        self.call_seconds = call_seconds
        self.running: dict[RequestContext, Call] = {}
        self._streams = streams
        self._ticks_on: asyncio.AbstractEventLoop | None = None

    def supervise(self, ctx: RequestContext) -> AbstractContextManager[None]:
        """Hold `ctx.entry`'s call to its time limit, and cancel it when the client asks."""
        if _is_long(ctx) and not ctx.reply.is_counted:
            ctx.defer(partial(self._streams.release, self._streams.admit(ctx)))
            ctx.reply.is_counted = True
        if ctx in self.running:  # a proxy's target
            return _NESTED
        loop = ctx.loop = asyncio.get_running_loop()
        if self._ticks_on is not loop:
            self._ticks_on = loop
            loop.call_later(TICK_SECONDS, self._tick)
        task = asyncio.current_task(loop)
        assert task is not None
        return Call(self, ctx, task, monotonic())

    def _tick(self) -> None:
        self._ticks_on = None
        for call in self.running.values():
            if call.keeper is None:
                call.keeper = asyncio.create_task(call.keep())


class Call(Struct):
    _calls: Calls
    _ctx: RequestContext
    _task: asyncio.Task[object]
    _started: float
    _stopped_with: BaseException | None = None
    keeper: asyncio.Task[None] | None = None

    def __enter__(self) -> None:
        self._calls.running[self._ctx] = self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        del self._calls.running[self._ctx]
        if self.keeper is not None:
            self.keeper.cancel()
        stop, self._stopped_with = self._stopped_with, None
        if stop is not None and self._task.uncancel():
            stop = None  # somebody else cancels the task as well
        if error is None or isinstance(error, Exception):
            return
        if stop is not None:
            raise stop from None
        if isinstance(error, asyncio.CancelledError):
            self._ctx.cancelled = True
        cause = _interruption_in(error)
        if isinstance(cause, CannotAsk):
            raise cause.error from None
        if cause is not None and cause is not error:
            raise cause from None

    def cancel(self, error: BaseException | None = None) -> None:
        if not self._ctx.cancelled and self._calls.running.get(self._ctx) is self:
            self._ctx.cancelled = True
            self._stopped_with = error or CallCancelled()
            self._task.cancel()

    async def keep(self) -> None:
        ctx, seconds = self._ctx, self._calls.call_seconds
        async with asyncio.TaskGroup() as chores:
            chores.create_task(self._keep_alive())
            listener = chores.create_task(self._hear_disconnection())
            await asyncio.sleep(self._started + seconds - monotonic())
            if _is_long(ctx):  # it may run while somebody waits for it
                await listener
                await asyncio.sleep(seconds)
            self.cancel(
                PublicError(
                    f"The call was stopped after {seconds:g} seconds (Limits.call_seconds). "
                    "The operation may have run, so check before you repeat it."
                )
            )

    async def _hear_disconnection(self) -> None:
        await self._ctx.reply.disconnection()
        if self._ctx.reply.hanging_up_cancels:
            self.cancel()

    async def _keep_alive(self) -> None:
        reply = self._ctx.reply
        while not reply.is_over:
            silence = monotonic() - max(reply.sent_at, self._started)
            if silence < KEEP_ALIVE_SECONDS:
                await asyncio.sleep(KEEP_ALIVE_SECONDS - silence)
            else:
                await (reply.emit() if _needs_events(self._ctx) else reply.pad())


def _needs_events(ctx: RequestContext) -> bool:
    """A stream is opened only for a reason: the SDK's client refuses an event over 1 MiB."""
    may_have_some = ctx.session or ctx.log_level or progress_token(ctx) is not None
    return ctx.reply.takes_stream and bool(may_have_some or not ctx.reply.takes_json)


def _is_long(ctx: RequestContext) -> bool:
    # A subscription's own read has no id, and no client that could cancel it.
    return ctx.entry is not None and ctx.entry.options.long_running and ctx.id is not None


def _interruption_in(error: BaseException) -> Interruption | None:
    """A task group wraps what its tasks raise."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_interruption_in, error.exceptions)), None)
    return error if isinstance(error, Interruption) else None
