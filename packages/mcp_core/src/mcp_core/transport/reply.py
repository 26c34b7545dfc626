"""The response to one request: JSON, unless the client or an event calls for a stream."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
from litestar.datastructures import Accept
from litestar.exceptions import HTTPException
from litestar.types import Receive, Send

from mcp_core.errors import ProtocolError
from mcp_core.results import Result

_encode = msgspec.json.Encoder().encode
_JSON = (b"content-type", b"application/json")
_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class Reply:
    def __init__(self, receive: Receive, send: Send, accept: str | None) -> None:
        self.receive = receive
        self.send = send
        self.takes_json, self.takes_stream = _formats(accept)

    async def result(
        self, id: int | str | None, result: Result, headers: Mapping[str, str] | None = None
    ) -> None:
        await self._finish(200, _encode({"jsonrpc": "2.0", "id": id, "result": result}), headers)

    async def error(self, id: int | str | None, error: ProtocolError) -> None:
        fields: dict[str, Any] = {"code": error.code, "message": str(error)}
        if error.data is not None:
            fields["data"] = error.data
        body = _encode({"jsonrpc": "2.0", "id": id, "error": fields})
        await self._finish(error.status, body, error.headers)

    async def refuse(self, refusal: HTTPException) -> None:
        """Answer in HTTP's terms, as with a challenge."""
        body = _encode({"status_code": refusal.status_code, "detail": refusal.detail})
        await self._finish(refusal.status_code, body, refusal.headers)

    async def empty(self, status: int, headers: Mapping[str, str] | None = None) -> None:
        await self._send(status, _encoded(headers), b"")

    async def _finish(self, status: int, body: bytes, headers: Mapping[str, str] | None) -> None:
        if self.takes_json or status != 200:
            lines = [_JSON, (b"content-length", b"%d" % len(body))]
        else:
            lines, body = [*_STREAM], _event(body)
        await self._send(status, lines + _encoded(headers) if headers else lines, body)

    async def _send(self, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body, "more_body": False})


def _event(data: bytes) -> bytes:
    # Spliced JSON may be indented. A line break in JSON is only ever white space.
    return b"data: %b\n\n" % data.replace(b"\n", b" ").replace(b"\r", b" ")


def _encoded(headers: Mapping[str, str] | None) -> list[tuple[bytes, bytes]]:
    return [(k.lower().encode(), v.encode("latin-1")) for k, v in (headers or {}).items()]


@lru_cache(maxsize=64)
def _formats(accept: str | None) -> tuple[bool, bool]:
    """Whether the client takes JSON, and whether it takes an event stream."""
    ranges = Accept(accept or "*/*")
    return ranges.accepts("application/json"), ranges.accepts("text/event-stream")
