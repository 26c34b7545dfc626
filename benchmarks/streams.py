"""What a subscription stream costs one worker, and how soon a change reaches its subscribers."""

import asyncio
import json
import os
import resource
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import cast

import uvloop

from benchmarks.contenders import MOORAGE, PYTHON_SDK, Contender
from benchmarks.load import http_request
from benchmarks.machine import memory_mb, timed_server
from benchmarks.report import table
from benchmarks.servers.issuer import running_issuer
from benchmarks.servers.work import Shape, known_tokens
from tests.support.servers import Process, free_port
from tests.support.wire import bearer, request

STREAMS = 10_000
SUBSCRIBERS = 1000  # of one URI. Each of the other streams has its own.
AT_ONCE = 50
PAUSE_SECONDS = 0.25  # changes that are closer would be coalesced
TARGET_KB, TARGET_LEAD = 25, 3


@dataclass(frozen=True)
class Cost:
    kilobytes: float
    milliseconds: float


def run(seconds: float, rounds: int) -> str:
    resource.setrlimit(resource.RLIMIT_NOFILE, (STREAMS + 1000, _most_descriptors()))
    changes = 3 * rounds
    sdk = _measure(PYTHON_SDK, "sdk_streams.py", {}, changes)
    ours = {"Moorage": _measure(MOORAGE, "our_streams.py", {}, changes)}
    with running_issuer() as issuer:
        ours["Moorage, 1,000 users with JWTs"] = _measure(
            MOORAGE, "our_streams.py", issuer, changes
        )
    rows = [[PYTHON_SDK.name, f"{sdk.kilobytes:.1f}", "", f"{sdk.milliseconds:.1f}", "", ""]]
    for name, cost in ours.items():
        lead = sdk.milliseconds / cost.milliseconds
        memory = [f"{cost.kilobytes:.1f}", f"{TARGET_KB}{_missed(cost.kilobytes > TARGET_KB)}"]
        speed = [f"{lead:.1f}x", f"{TARGET_LEAD}x{_missed(lead < TARGET_LEAD)}"]
        rows.append([name, *memory, f"{cost.milliseconds:.1f}", *speed])
    held, reached = f"KB for each of {STREAMS:,}", f"A change reaches {SUBSCRIBERS:,} in, ms"
    return table(["Streams", held, "Target", reached, "Lead", "Target"], rows)


def _missed(is_missed: bool) -> str:
    return ", missed" if is_missed else ""


def _most_descriptors() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def _measure(contender: Contender, script: str, issuer: Mapping[str, str], changes: int) -> Cost:
    port, shape = free_port(), Shape(verifier="jwt" if issuer else None)
    callers = [bearer(token) for token in known_tokens(issuer)] if issuer else [{}]
    command = [*contender.command(script), port, shape]
    with timed_server(command, port, env={**os.environ, **issuer}) as server:
        return uvloop.run(asyncio.wait_for(_hold(server, callers, changes), 600))


async def _hold(server: Process, callers: Sequence[Mapping[str, str]], changes: int) -> Cost:
    """Changes are timed before the other streams open, since those slow the SDK further."""
    streams: list[_Stream] = []

    async def send(data: bytes, answer: bytes) -> _Stream:
        _, stream = await asyncio.get_running_loop().create_connection(
            _Stream, "127.0.0.1", server.port
        )
        stream.transport.write(data)
        await stream.expect(answer)
        return stream

    async def listen(number: int) -> _Stream:
        uris = [f"app://rooms/{0 if number < SUBSCRIBERS else number}"]
        wanted = {"notifications": {"resourceSubscriptions": uris}}
        parts = request("subscriptions/listen", wanted, headers=callers[number % len(callers)])
        headers = parts["headers"] | {"content-type": "application/json"}
        data = http_request("POST /mcp", server.port, headers, json.dumps(parts["json"]).encode())
        return await send(data, json.dumps(uris).encode())

    async def grow_to(total: int) -> None:
        for start in range(len(streams), total, AT_ONCE):
            streams.extend(await asyncio.gather(*map(listen, range(start, start + AT_ONCE))))

    async def time_a_change() -> float:
        await asyncio.sleep(PAUSE_SECONDS)
        heard = asyncio.gather(*(each.expect(b'"uri":"app://rooms/0"') for each in streams))
        started = perf_counter()
        changer = await send(http_request("POST /change", server.port, {}), b"HTTP/1.1 201")
        await heard
        changer.transport.close()
        return perf_counter() - started

    (await listen(STREAMS)).transport.close()  # whatever is loaded on first use is no stream's cost
    before = memory_mb(server)
    try:
        await grow_to(SUBSCRIBERS)
        times = [await time_a_change() for _ in range(changes)]
        await grow_to(STREAMS)
        grown = memory_mb(server) - before
        if any(each.transport.is_closing() for each in streams):
            raise ConnectionError("The server dropped a stream.")
    finally:
        for stream in streams:
            stream.transport.close()
    return Cost(grown * 2**20 / 1000 / STREAMS, median(times) * 1000)


class _Stream(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def expect(self, text: bytes) -> asyncio.Future[None]:
        self._text, self._received = text, b""
        self._seen: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        return self._seen

    def data_received(self, data: bytes) -> None:
        self._received += data
        if not self._seen.done() and self._text in self._received:
            self._seen.set_result(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._seen.done():
            self._seen.set_exception(ConnectionError(f"The server hung up: {self._received!r}"))
