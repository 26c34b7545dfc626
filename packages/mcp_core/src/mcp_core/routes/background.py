"""Background tasks, which a tool call waits for no more than an HTTP client does.

Litestar runs them inside the request, once the response has been sent. So a route that may have
one runs in a task of its own, which goes on after the call has its answer.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, Self

from litestar import Litestar, Response
from litestar.handlers import HTTPRouteHandler

from mcp_core.routes.exchange import Exchange

logger = logging.getLogger("moorage.mcp")

_STATE_KEY = "mcp_background_tasks"
_WAITING: ContextVar[tuple[Exchange, asyncio.Future[bool]] | None] = ContextVar(
    "mcp_waiting_call", default=None
)


class Background:
    def __init__(self, app: Litestar, handler: HTTPRouteHandler) -> None:
        self._app = app
        self._handler = handler
        self._running: set[asyncio.Task[None]] = app.state.setdefault(_STATE_KEY, set())
        hooks = [layer.after_request for layer in handler.ownership_layers if layer.after_request]
        self._own_hook: Any = hooks[-1] if hooks else None

    @classmethod
    def of(cls, app: Litestar, handler: HTTPRouteHandler) -> Self | None:
        """None for a route that declares no task and returns no `Response` that could hold one."""
        if isinstance(handler.after_request, cls):
            return handler.after_request
        returned = handler.parsed_return_field
        if handler.background or returned.match_predicate_recursively(_is_response):
            handler.after_request = background = cls(app, handler)
            return background
        return None

    async def __call__(self, response: Any) -> Any:
        """The route's `after_request` hook: the one place that sees the response object."""
        if self._own_hook is not None:
            response = await self._own_hook(response)
        waiting = _WAITING.get()
        if waiting and (self._handler.background or getattr(response, "background", None)):
            exchange, answered = waiting
            exchange.on_end = lambda: None if exchange.error else _settle(answered, True)
        return response

    async def run(self, exchange: Exchange, scope: Any) -> None:
        answered = asyncio.get_running_loop().create_future()
        token = _WAITING.set((exchange, answered))
        task = asyncio.create_task(exchange.run(self._app, scope))
        _WAITING.reset(token)
        task.add_done_callback(lambda _: _settle(answered, False))
        try:
            goes_on = await asyncio.shield(answered)
        except asyncio.CancelledError:
            task.cancel()
            self._leave(task)
            await asyncio.wait([task])
            raise
        if goes_on:
            self._leave(task)
        else:
            task.result()

    def _leave(self, task: asyncio.Task[None]) -> None:
        self._running.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            logger.error("%s failed after its call had ended", self._handler, exc_info=error)


@asynccontextmanager
async def finishing_tasks(app: Litestar, seconds: float) -> AsyncIterator[None]:
    """At shutdown, give the tasks that still run `seconds` to end."""
    try:
        yield
    finally:
        if running := app.state.get(_STATE_KEY):
            for task in (await asyncio.wait([*running], timeout=seconds))[1]:
                task.cancel()


def _settle(future: asyncio.Future[bool], value: bool) -> None:
    if not future.done():
        future.set_result(value)


def _is_response(field: Any) -> bool:
    return bool(field.is_subclass_of(Response))
