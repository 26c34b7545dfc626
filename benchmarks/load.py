"""The load generator: a few keep-alive connections to loopback, with every reply checked."""

import asyncio
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from time import perf_counter
from typing import cast

from httptools import HttpResponseParser

CONNECTIONS = 16


class WrongReplyError(Exception):
    pass


@dataclass
class Exchange:
    """A request, and what a right reply is. A body that is known to be right is not read again."""

    request: bytes
    is_right: Callable[[bytes], bool]
    known: bytes | None = None

    def check(self, status: int, body: bytes) -> None:
        with suppress(LookupError, TypeError, ValueError):
            if status == 200 and (body == self.known or self.is_right(body)):
                self.known = body
                return
        raise WrongReplyError(f"{self.request[:900]!r} got HTTP {status}: {body[:300]!r}")


@dataclass(frozen=True)
class Run:
    rate: float
    p99_ms: float


def http_request(line: str, port: int, headers: Mapping[str, str], body: bytes = b"") -> bytes:
    fields = {"host": f"127.0.0.1:{port}", **headers, "content-length": str(len(body))}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body


async def apply_load(port: int, exchanges: Sequence[Exchange], seconds: float) -> Run:
    """Send the exchanges in turn for `seconds`, and wait for the last replies."""
    loop = asyncio.get_running_loop()
    turns = cycle(exchanges)
    times: list[float] = []
    connections = [_Connection(turns, times) for _ in range(CONNECTIONS)]
    for connection in connections:
        await loop.create_connection(lambda it=connection: it, "127.0.0.1", port)  # type: ignore[misc]
    polling = loop.create_task(_stay_awake())
    started = perf_counter()
    try:
        async with asyncio.timeout(seconds + 120):
            await asyncio.gather(*(each.run(started + seconds) for each in connections))
    finally:
        polling.cancel()
        for connection in connections:
            connection.transport.close()
    rate = len(times) / (perf_counter() - started)
    return Run(rate, sorted(times)[int(len(times) * 0.99)] * 1000)


async def _stay_awake() -> None:
    """On loopback the sender pays to wake a sleeping reader, as it would not for a remote one."""
    while True:
        os.sched_yield()
        await asyncio.sleep(0)


class _Connection(asyncio.Protocol):
    def __init__(self, turns: Iterator[Exchange], times: list[float]) -> None:
        self._turns = turns
        self._times = times
        self._chunks: list[bytes] = []
        self._done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.on_body = self._chunks.append
        self._parser = HttpResponseParser(self)

    def run(self, until: float) -> asyncio.Future[None]:
        self._until = until
        self._send(perf_counter())
        return self._done

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._done.done():
            self._done.set_exception(WrongReplyError("The server hung up."))

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        now = perf_counter()
        self._times.append(now - self._sent_at)
        try:
            self._exchange.check(self._parser.get_status_code(), b"".join(self._chunks))
        except WrongReplyError as error:
            self._done.set_exception(error)
            return
        self._chunks.clear()
        if now < self._until:
            self._send(perf_counter())
        else:
            self._done.set_result(None)

    def _send(self, now: float) -> None:
        self._exchange, self._sent_at = next(self._turns), now
        self.transport.write(self._exchange.request)
