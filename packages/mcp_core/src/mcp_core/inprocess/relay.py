"""From one channel of messages to Streamable HTTP: what an HTTP client would add, added here."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp.shared import inbound
from mcp.shared.message import SessionMessage
from mcp_types import PROTOCOL_VERSION_META_KEY, jsonrpc_message_adapter

from mcp_core.inprocess.request import Message, Request
from mcp_core.inprocess.target import Target
from mcp_core.legacy.sessions import SESSION_HEADER

Send = Callable[[SessionMessage], Awaitable[None]]


async def relay(
    target: Target, incoming: AsyncIterable[SessionMessage | Exception], send: Send, grace: float
) -> None:
    """Serve one client until its messages end. Its calls then have `grace` seconds to finish."""
    async with asyncio.TaskGroup() as tasks:
        channel = _Channel(target, send, tasks)
        async for each in incoming:
            if isinstance(each, SessionMessage):  # the SDK's framing has answered any other
                message = each.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
                await channel.take(message | {"jsonrpc": "2.0"})
        await channel.close(grace)


class _Channel:
    def __init__(self, target: Target, send: Send, tasks: asyncio.TaskGroup) -> None:
        self._target, self._send, self._tasks = target, send, tasks
        self._open: dict[Request, asyncio.Task[None]] = {}
        self._session: dict[str, str] = {}
        """The headers of an older revision's session, once there is one."""

    async def take(self, message: Message) -> None:
        method = message.get("method")
        request = Request(message, self._deliver)
        if method == "initialize":  # all that follows needs its answer
            await request.run(self._target, "POST", {})
            if SESSION_HEADER in request.headers:
                await self._end_session()
                self._session = {SESSION_HEADER: request.headers[SESSION_HEADER]}
                self._start(Request(None, self._deliver), "GET", self._session)
            return
        if method == "notifications/cancelled":
            self._hang_up(_part(message, "params").get("requestId"))
        self._start(request, "POST", self._headers_for(message))

    async def close(self, grace: float) -> None:
        for request in self._open:
            if not request.message or request.message.get("method") == "subscriptions/listen":
                request.hang_up()
        if self._open:
            await asyncio.wait(self._open.values(), timeout=grace)
        await self._end_session()
        for task in self._open.values():
            task.cancel()

    def _start(self, request: Request, method: str, headers: dict[str, str]) -> None:
        task = self._tasks.create_task(request.run(self._target, method, headers))
        self._open[request] = task
        task.add_done_callback(lambda _: self._open.pop(request))

    def _hang_up(self, id: object) -> None:
        for request in self._open:
            if "method" in request.message and id is not None and request.message.get("id") == id:
                request.hang_up()

    async def _end_session(self) -> None:
        if self._session:
            await Request(None, self._deliver).run(self._target, "DELETE", self._session)

    def _headers_for(self, message: Message) -> dict[str, str]:
        params = _part(message, "params")
        revision = _part(params, "_meta").get(PROTOCOL_VERSION_META_KEY)
        if revision is None:
            return self._session
        method = message["method"]
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: str(revision)}
        headers[inbound.MCP_METHOD_HEADER] = method
        name = params.get(inbound.NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            tool = self._target.server.catalog.tools.get(name)
            if method == "tools/call" and tool and tool.arguments.mirrors_headers:
                mirrored = inbound.x_mcp_header_map(tool.arguments.published)
                headers |= inbound.mcp_param_headers(mirrored, _part(params, "arguments"))
        return headers

    async def _deliver(self, message: Message) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):  # the client has left
            await self._send(SessionMessage(jsonrpc_message_adapter.validate_python(message)))


def _part(parent: Message, name: str) -> dict[str, Any]:
    """A member that ought to be an object. If it is not, the endpoint will say so."""
    part = parent.get(name)
    return part if isinstance(part, dict) else {}
