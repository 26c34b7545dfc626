"""Progress and log messages, sent to the client while a call runs."""

import asyncio
from collections import deque
from collections.abc import Generator
from math import inf, isfinite
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from litestar.serialization import encode_json
from msgspec import Raw

from mcp_core.errors import ProtocolError
from mcp_core.transport.reply import event

if TYPE_CHECKING:
    from mcp_core.context import RequestContext

LogLevel: TypeAlias = Literal[
    "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"
]
_SEVERITY = {level: rank for rank, level in enumerate(get_args(LogLevel))}
_LEVELS = f"The log level must be one of {', '.join(_SEVERITY)}."
_MOST_UNSENT = 1000
_LONGEST_TURN = 0.002


class CallCancelled(BaseException):
    """Unwinds a call that nobody waits for any more."""


class Reports:
    """One call's reports. Await it to wait until they are sent.

    Reporting is a plain function, so that a sync handler can do it too. In a thread it blocks
    until the report is sent. On the event loop, what nobody awaits goes out a moment later.
    """

    _progress = -inf
    _sender: asyncio.Task[None] | None = None
    _soon: asyncio.Handle | None = None

    def __init__(self, ctx: "RequestContext") -> None:
        self._ctx = ctx
        self._token = progress_token(ctx)
        self._unsent: deque[tuple[str | None, bytes]] = deque(maxlen=_MOST_UNSENT)
        self._yielded_at = monotonic()

    def __await__(self) -> Generator[Any, None, None]:
        if self._unsent:
            yield from self.flush().__await__()
        # A handler that awaits nothing else must still let others run, and a cancellation in.
        if monotonic() - self._yielded_at > _LONGEST_TURN:
            yield from asyncio.sleep(0).__await__()
            self._yielded_at = monotonic()

    def progress(self, value: float, total: float | None, message: str | None) -> "Reports":
        if self._token is None or not (isfinite(value) and value > self._progress):
            return self._post(None)
        self._progress = value
        params: dict[str, Any] = {"progressToken": self._token, "progress": _number(value)}
        if total is not None and isfinite(total):
            params["total"] = _number(total)
        if message is not None:
            params["message"] = str(message)
        return self._post("notifications/progress", params)

    def log(self, level: LogLevel, data: object, logger: str | None) -> "Reports":
        if level not in _SEVERITY:
            raise ValueError(_LEVELS)
        if self._ctx.session is None and not self._wants(level):
            return self._post(None)
        params = {"level": level, "data": Raw(encode_json(data))}
        return self._post("notifications/message", params | ({"logger": logger} if logger else {}))

    async def flush(self) -> None:
        """Several tasks may flush at once: the reply sends in the order that it is given."""
        if self._soon is not None:
            self._soon.cancel()
            self._soon = None
        ctx = self._ctx
        while self._unsent:
            if self._unsent[0][0] and ctx.log_level is None and ctx.session is not None:
                ctx.log_level = await ctx.session.log_level(ctx)
                continue
            level, data = self._unsent.popleft()
            if level is None or self._wants(level):
                await ctx.reply.emit(data)

    def _wants(self, level: str) -> bool:
        least = self._ctx.log_level
        return least is not None and _SEVERITY[level] >= _SEVERITY[least]

    def _post(self, method: str | None, params: dict[str, Any] | None = None) -> "Reports":
        ctx = self._ctx
        in_thread = _running_loop() is not ctx.loop
        if ctx.cancelled and in_thread:  # nothing else can stop a thread
            raise CallCancelled
        if params is None or ctx.loop is None or ctx.reply.is_over:
            return self
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self._unsent.append((params.get("level"), event(message)))
        if in_thread:
            asyncio.run_coroutine_threadsafe(self.flush(), ctx.loop).result()
        elif self._soon is None:
            self._soon = ctx.loop.call_soon(self._send_unawaited, ctx.loop)
        return self

    def _send_unawaited(self, loop: asyncio.AbstractEventLoop) -> None:
        self._soon = None
        if self._sender is None or self._sender.done():
            self._sender = loop.create_task(self.flush())


def progress_token(ctx: "RequestContext") -> str | int | None:
    meta = ctx.params.get("_meta")
    token = meta.get("progressToken") if type(meta) is dict else None
    return token if type(token) in (str, int) else None


def checked_level(level: object) -> str:
    """The level that a client asked for."""
    if type(level) is not str or level not in _SEVERITY:
        raise ProtocolError(_LEVELS)
    return level


def _number(value: float) -> float:
    """A `Decimal` or one of NumPy's numbers would not be encoded as a JSON number."""
    return value if type(value) is int else float(value)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
