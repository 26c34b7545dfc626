"""One HTTP request to the app, and the JSON-RPC messages in its response."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import msgspec
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST

from mcp_core.inprocess.target import Target

Message: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[Message], Awaitable[None]]


class Request:
    """Passes on each message as it is sent, and sees that a JSON-RPC request gets one answer."""

    def __init__(self, message: Message | None, deliver: Deliver) -> None:
        self.message = message or {}
        self.headers: dict[str, str] = {}
        """Those of the response."""
        self._deliver = deliver
        self._owes_answer = "method" in self.message and "id" in self.message
        self._body: bytes | None = msgspec.json.encode(message) if message else b""
        self._status = 500
        self._unread = bytearray()
        self._gone = asyncio.Event()

    async def run(self, target: Target, method: str, headers: Mapping[str, str]) -> None:
        usual = {
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            "content-length": str(len(self._body or b"")),
        }
        scope: Any = target.scope(method, usual | dict(headers))
        await target.app(scope, self._receive, self._send)
        if self._owes_answer:
            await self._pass_on(self._last_words())

    def hang_up(self) -> None:
        """Drop the connection. Nothing more is passed on."""
        self._gone.set()

    async def _receive(self) -> Any:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body, "more_body": False}
        await self._gone.wait()
        return {"type": "http.disconnect"}

    async def _send(self, event: Any) -> None:
        if event["type"] == "http.response.start":
            self._status = event["status"]
            self.headers = {k.decode().lower(): v.decode("latin-1") for k, v in event["headers"]}
            return
        searched = max(len(self._unread) - 1, 0)
        self._unread += event.get("body", b"")
        if self.headers.get("content-type", "").startswith("text/event-stream"):
            end = self._unread.rfind(b"\n\n", searched) + 1
            lines, self._unread[:end] = self._unread[:end].splitlines(), b""
            for line in lines:
                if line.startswith(b"data:"):
                    await self._pass_on(msgspec.json.decode(line[5:]))

    async def _pass_on(self, message: Message) -> None:
        if "method" not in message:
            if not self._owes_answer:
                return
            # A request that is refused before its body is read is answered with no id.
            self._owes_answer, message["id"] = False, self.message["id"]
        if not self._gone.is_set():
            await self._deliver(message)

    def _last_words(self) -> Message:
        """The JSON answer, or else what HTTP said in its place, as an error."""
        body: Message = {}
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            body = msgspec.json.decode(self._unread, type=dict)
        if "jsonrpc" in body:
            return body
        error = {
            "code": INVALID_REQUEST if 400 <= self._status < 500 else INTERNAL_ERROR,
            "message": str(body.get("detail") or f"No answer came, but HTTP {self._status}."),
            "data": {"status": self._status},
        }
        return {"jsonrpc": "2.0", "error": error}
