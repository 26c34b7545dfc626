"""Times each workload on Moorage and its peers, in interleaved rounds."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from statistics import median

import httpx2
import uvloop

from benchmarks.contenders import MOORAGE, Contender
from benchmarks.load import Exchange, apply_load
from benchmarks.machine import memory_mb
from benchmarks.servers.issuer import running_issuer
from benchmarks.servers.work import known_tokens
from benchmarks.workloads import Workload, exchange
from tests.support.servers import Process
from tests.support.wire import MODERN, bearer, request

WARM_UP_SECONDS = 0.5
TOKEN_SECONDS = 10  # longer than any verifier trusts an answer, so that renewing it is timed too


@dataclass(frozen=True)
class Figure:
    rate: float
    p99_ms: float
    memory_mb: float


@dataclass(frozen=True)
class Outcome:
    workload: Workload
    ours: Figure
    peers: Mapping[str, Figure]
    base: Figure | None

    @property
    def fastest_peer(self) -> str:
        return max(self.peers, key=lambda name: self.peers[name].rate)

    @property
    def lead(self) -> float:
        return self.ours.rate / self.peers[self.fastest_peer].rate


def measure(
    workloads: Sequence[Workload], peers: Sequence[Contender], seconds: float, rounds: int
) -> Iterator[Outcome]:
    for workload in workloads:
        with ExitStack() as stack:
            verifies = workload.shape.verifier is not None
            environment = stack.enter_context(running_issuer()) if verifies else {}
            lanes = [
                (MOORAGE, workload),
                *((peer, workload) for peer in workload.peers if peer in peers),
            ]
            lanes += [(MOORAGE, workload.base)] if workload.base else []
            loads = []
            for contender, work in lanes:
                server = stack.enter_context(contender.start(work.shape, environment))
                is_long = contender is MOORAGE and verifies
                exchanges = _exchanges(contender, work, server, environment)
                loads.append((server, exchanges, max(seconds, TOKEN_SECONDS * is_long)))
            ours, *others = time_in_turn(loads, rounds)
        base = others.pop() if workload.base else None
        names = [contender.name for contender, _ in lanes[1:]]
        yield Outcome(workload, ours, dict(zip(names, others, strict=False)), base)


def time_in_turn(
    loads: Sequence[tuple[Process, Sequence[Exchange], float]], rounds: int
) -> list[Figure]:
    """The medians for each server, with its exchanges and the seconds that a round lasts."""
    for server, exchanges, seconds in loads:
        uvloop.run(apply_load(server.port, exchanges, max(WARM_UP_SECONDS, seconds / 4)))
    table = [
        [uvloop.run(apply_load(server.port, *load)) for server, *load in loads]
        for _ in range(rounds)
    ]
    return [
        Figure(
            median(run.rate for run in runs), median(run.p99_ms for run in runs), memory_mb(server)
        )
        for (server, *_), runs in zip(loads, zip(*table, strict=True), strict=True)
    ]


def _exchanges(
    contender: Contender, workload: Workload, server: Process, environment: Mapping[str, str]
) -> list[Exchange]:
    asks = workload.asks if contender is MOORAGE else workload.peer_asks or workload.asks
    headers = dict(workload.headers)
    if workload.revision != MODERN:
        headers |= _session(server, workload.revision)
    callers = [{}] * len(asks)
    if workload.shape.verifier:
        callers = [bearer(token) for token in known_tokens(environment)]
    return [
        exchange(ask, number, server.port, workload.revision, headers | caller)
        for number, (caller, ask) in enumerate(zip(callers, cycle(asks)))
    ]


def _session(server: Process, revision: str) -> dict[str, str]:
    """Open as a client of an older revision does, and keep the session id if there is one."""
    client = {"name": "bench", "version": "1"}
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    response = httpx2.post(f"{server.url}/mcp", **request("initialize", params, revision=revision))
    session = response.raise_for_status().headers.get("mcp-session-id")
    headers = {"mcp-session-id": session} if session else {}
    ready = request("notifications/initialized", {}, revision=revision, headers=headers)
    del ready["json"]["id"]
    httpx2.post(f"{server.url}/mcp", **ready).raise_for_status()
    return headers
