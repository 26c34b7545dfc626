"""The response to one request: JSON, unless the client or an event calls for a stream."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from time import monotonic
from typing import Any

import msgspec
from litestar.exceptions import HTTPException
from litestar.types import Receive, Send

from mcp_core.errors import ProtocolError
from mcp_core.results import Result, Streamed, encodable

KEEP_ALIVE_SECONDS = 15
"""The longest silence on a stream. Proxies commonly hang up after 30 or 60."""

_encode = msgspec.json.Encoder().encode
_JSON = (b"content-type", b"application/json")
_UNBUFFERED = [(b"cache-control", b"no-cache, no-transform"), (b"x-accel-buffering", b"no")]
_STREAM = [(b"content-type", b"text/event-stream"), *_UNBUFFERED]
_COMMENT = b":\n\n"
_REFUSED = re.compile(r"\bq=0(\.0*)?\s*(;|$)")


class Reply:
    """A stream opens only at its first event, so that until then an error can set the status.

    Nothing is buffered: a sender waits while the client is not reading.
    """

    is_open = False
    """Whether the body has begun, so that the status is settled."""
    is_over = False
    """Whether the last message is on its way, or the client is gone. Events are then dropped."""
    is_gone = False
    is_sending = False
    sent_at = 0.0
    is_counted = False
    """Whether it counts towards the limits on streams until it ends."""
    hanging_up_cancels = True

    def __init__(self, receive: Receive, send: Send, accept: str | None) -> None:
        self.receive = receive
        self.send = send
        self.takes_json, self.takes_stream = _formats(accept)

    async def result(
        self, id: int | str | None, result: Result, headers: Mapping[str, str] | None = None
    ) -> None:
        message = {"jsonrpc": "2.0", "id": id, "result": result}
        try:
            body = _encode(message)
        except TypeError:  # cheaper than looking for a `Streamed` in every result
            await self._finish_in_pieces([*_pieces(message)])
        else:
            await self._finish(200, body, headers)

    async def error(self, id: int | str | None, error: ProtocolError) -> None:
        fields: dict[str, Any] = {"code": error.code, "message": encodable(str(error))}
        if error.data is not None:
            fields["data"] = error.data
        body = _encode({"jsonrpc": "2.0", "id": id, "error": fields})
        await self._finish(error.status, body, error.headers)

    async def refuse(self, refusal: HTTPException) -> None:
        """Answer in HTTP's terms, as with a challenge."""
        body = _encode({"status_code": refusal.status_code, "detail": encodable(refusal.detail)})
        await self._finish(refusal.status_code, body, refusal.headers)

    async def empty(self, status: int, headers: Mapping[str, str] | None = None) -> None:
        """End with no message. `status` is for a reply that has not begun."""
        if self.is_open:
            await self._write(b"", is_last=True)
        else:
            await self._send(status, _encoded(headers), b"")

    async def notify(self, method: str, params: Mapping[str, Any]) -> None:
        await self.emit(event({"jsonrpc": "2.0", "method": method, "params": params}))

    async def emit(self, events: bytes = _COMMENT) -> None:
        """Send what `event` made, or else a keep-alive. A client of JSON alone gets neither."""
        if self.takes_stream and not self.is_over:
            await self._write(events)

    async def pad(self) -> None:
        """A keep-alive that commits the reply to JSON, which may start with white space."""
        self.takes_stream = False
        if not self.is_over:
            await self._write(b" ", headers=[_JSON, *_UNBUFFERED])

    async def disconnection(self) -> None:
        """Wait until the client hangs up. Only one task may wait at a time."""
        while (await self.receive())["type"] != "http.disconnect":  # noqa: ASYNC110
            await asyncio.sleep(0.05)  # a middleware that replays the body may do so for ever
        self.is_gone = self.is_over = True

    async def _finish(self, status: int, body: bytes, headers: Mapping[str, str] | None) -> None:
        if self.is_open:
            await self._write(_event(body) if self.takes_stream else body, is_last=True)
            return
        if self.takes_json or status != 200:
            lines = [_JSON, (b"content-length", b"%d" % len(body))]
        else:
            lines, body = [*_STREAM], _event(body)
        await self._send(status, lines + _encoded(headers) if headers else lines, body)

    async def _finish_in_pieces(self, pieces: list[bytes | Streamed]) -> None:
        chunks: Iterable[bytes] = chain.from_iterable(
            piece.chunks() if isinstance(piece, Streamed) else [piece] for piece in pieces
        )
        headers = [_JSON]
        if self.takes_stream and (self.is_open or not self.takes_json):
            headers, chunks = _STREAM, chain([b"data: "], map(_one_line, chunks), [b"\n\n"])
        self.is_over = True
        for chunk in chunks:
            await self._write(chunk, headers=headers)
            await asyncio.sleep(0)  # a fast reader would otherwise hold up every other request
        await self._write(b"", is_last=True)

    async def _send(self, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        self.is_over = True
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body, "more_body": False})

    async def _write(
        self, body: bytes, *, is_last: bool = False, headers: list[tuple[bytes, bytes]] = _STREAM
    ) -> None:
        if self.is_gone:
            return
        if is_first := not self.is_open:
            self.is_open, self._turn = True, asyncio.Lock()
        self.is_over |= is_last
        async with self._turn:
            self.is_sending, self.sent_at = True, monotonic()
            try:
                if is_first:
                    await self.send(
                        {"type": "http.response.start", "status": 200, "headers": [*headers]}
                    )
                await self.send(
                    {"type": "http.response.body", "body": body, "more_body": not is_last}
                )
            except OSError:  # how some servers say that the client has left
                self.is_gone = self.is_over = True
            finally:
                self.is_sending = False


def event(message: Mapping[str, Any]) -> bytes:
    """A JSON-RPC message as it goes on a stream."""
    return _event(_encode(message))


def _event(data: bytes) -> bytes:
    return b"data: %b\n\n" % _one_line(data)


def _one_line(data: bytes) -> bytes:
    # Spliced JSON may be indented. A line break in JSON is only ever white space.
    return data.replace(b"\n", b" ").replace(b"\r", b" ")


def _pieces(value: object) -> Iterator[bytes | Streamed]:
    """The JSON of a value, in order, with each `Streamed` left unread."""
    if isinstance(value, Streamed):
        yield value
    elif isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + _encode(key) + b":"
            yield from _pieces(item)
        yield b"}"
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item)
        yield b"]"
    else:
        yield _encode(value)


def _encoded(headers: Mapping[str, str] | None) -> list[tuple[bytes, bytes]]:
    return [(k.lower().encode(), v.encode("latin-1")) for k, v in (headers or {}).items()]


@lru_cache(maxsize=64)
def _formats(accept: str | None) -> tuple[bool, bool]:
    """Whether the client takes JSON, and whether it takes an event stream."""
    ranges = (each.partition(";") for each in (accept or "*/*").lower().split(","))
    taken = {name.strip(): not _REFUSED.search(rest) for name, _, rest in ranges}

    def takes(name: str, family: str) -> bool:
        return taken.get(name, taken.get(family, taken.get("*/*", False)))

    return takes("application/json", "application/*"), takes("text/event-stream", "text/*")
