"""What is asked of the servers, and what a right answer is."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from benchmarks.contenders import ALL_PEERS, FASTMCP, LITESTAR_MCP, Contender
from benchmarks.load import Exchange, http_request
from benchmarks.servers.work import ROWS, Shape, fillers
from tests.support.wire import MODERN, request

LEGACY = "2025-11-25"
VARIETY = 200  # distinct requests in a workload


@dataclass(frozen=True)
class Ask:
    method: str
    params: Mapping[str, Any]
    is_right: Callable[[Any], bool]
    """Judges the result."""
    events: int = 0
    """How many notifications must come before it."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    name: str
    asks: Sequence[Ask]
    peers: Sequence[Contender] = ALL_PEERS
    peer_asks: Sequence[Ask] | None = None
    shape: Shape = field(default_factory=Shape)
    revision: str = MODERN
    headers: Mapping[str, str] = field(default_factory=dict)
    target: float | None = None
    """Times the fastest peer."""
    base: "Workload | None" = None
    """Another workload of Moorage's own to compare with, in the same rounds."""
    share: float | None = None
    """The share of `base` to reach."""


def exchange(ask: Ask, id: int, port: int, revision: str, headers: Mapping[str, str]) -> Exchange:
    if ask.method == "GET":
        sent = http_request(f"GET {ask.params['path']}", port, headers)
        return Exchange(sent, lambda body: ask.is_right(json.loads(body)))

    def is_right(body: bytes) -> bool:
        events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
        *before, reply = map(json.loads, events or [body])
        result = reply.get("result")
        return (reply["id"], len(before)) == (id, ask.events) and result and ask.is_right(result)

    parts = request(ask.method, ask.params, revision=revision, headers=dict(headers), id=id)
    fields = parts["headers"] | {"content-type": "application/json"}
    sent = http_request("POST /mcp", port, fields, json.dumps(parts["json"]).encode())
    return Exchange(sent, is_right)


def call(name: str, arguments: Mapping[str, Any], expected: object, events: int = 0) -> Ask:
    meta = {"_meta": {"progressToken": 1}} if events else {}
    params = {"name": name, "arguments": arguments, **meta}
    return Ask("tools/call", params, lambda result: _value(result) == expected, events)


def _value(result: Mapping[str, Any]) -> object:
    value = result.get("structuredContent")
    if value is None and not result.get("isError"):
        value = json.loads(result["content"][0]["text"])
    return value.get("result", value) if isinstance(value, dict) else value


def _adds(name: str, events: int = 0) -> list[Ask]:
    return [call(name, {"a": n, "b": 7}, {"total": n + 7}, events) for n in range(VARIETY)]


def _rows(count: int) -> list[Ask]:
    return [call("rows", {"count": count}, [asdict(row) for row in ROWS[:count]])]


def _plain_adds() -> Iterator[Ask]:
    for n in range(VARIETY):
        yield Ask("GET", {"path": f"/add?a={n}&b=7"}, {"total": n + 7}.__eq__)


def _proxied_adds() -> Iterator[Ask]:
    for n in range(VARIETY):
        target = {"name": "add_route", "arguments": {"a": n, "b": 7}}
        yield call("call_tool", target, {"total": n + 7})


def _reads(templates: int) -> Iterator[Ask]:
    for n in range(templates):
        yield Ask(
            "resources/read",
            {"uri": f"app://shelf{n * 37 % templates}/{n}"},
            lambda result, n=n: f"Item {n}." in result["contents"][0]["text"],
        )


def _greetings() -> Iterator[Ask]:
    for n in range(VARIETY):
        yield Ask(
            "prompts/get",
            {"name": "greet", "arguments": {"who": f"guest {n}"}},
            lambda result, n=n: result["messages"][0]["content"]["text"] == f"Greet guest {n}.",
        )


def _searches() -> Iterator[Ask]:
    for name, text in fillers(990)[::5]:
        params = {"name": "search_tools", "arguments": {"query": text}}
        yield Ask("tools/call", params, lambda result, name=name: _first(_value(result)) == name)


def _first(found: Any) -> str:
    return (found["tools"] if isinstance(found, dict) else found)[0]["name"]


def _listing(must_hold: str = "") -> list[Ask]:
    return [Ask("tools/list", {}, lambda it: len(it["tools"]) == 200 and must_hold in str(it))]


_BOTH_ERAS = [peer for peer in ALL_PEERS if peer is not LITESTAR_MCP]

CLASS = Workload(name="Small class tool", asks=_adds("add"), target=5)
ROUTE = Workload(
    name="Small route tool",
    asks=_adds("add_route"),
    peer_asks=CLASS.asks,
    target=3,
    base=Workload(name="the route over plain HTTP", asks=[*_plain_adds()]),
    share=0.6,
)
LISTING = Workload(name="Listing 200 tools", asks=_listing(), target=30)

COMPARED = [
    CLASS,
    ROUTE,
    *(
        Workload(
            name=f"{kind} tool, {LEGACY}{note}",
            asks=asks,
            peer_asks=CLASS.asks,
            shape=Shape(sessions=bool(note)),
            revision=LEGACY,
            peers=_BOTH_ERAS,
            target=5,
        )
        for note in ("", ", sticky peers")
        for kind, asks in (("Class", CLASS.asks), ("Route", ROUTE.asks))
    ),
    Workload(name="A result of 1,000 rows", asks=_rows(1000), target=4),
    LISTING,
    *(
        Workload(
            name=f"1,000 users, {label}",
            asks=CLASS.asks,
            shape=Shape(verifier=verifier),
            peers=_BOTH_ERAS,
            target=3,
            base=CLASS,
            share=0.85,
        )
        for verifier, label in [
            ("jwt", "JWT"),
            ("introspection", "introspection"),
            ("table", "token table"),
        ]
    ),
    Workload(
        name="A read among 500 templates", asks=[*_reads(500)], shape=Shape(templates=500), target=3
    ),
    Workload(name="A prompt", asks=[*_greetings()], target=3),
    Workload(
        name="A call with progress", asks=_adds("step", 1), shape=Shape(streams=True), target=3
    ),
    Workload(
        name="Search among 1,000 tools",
        asks=[*_searches()],
        shape=Shape(tools=1000, toolboxes=True),
        peers=[FASTMCP],
        target=3,
    ),
    Workload(
        name="A proxied route tool",
        asks=[*_proxied_adds()],
        shape=Shape(toolboxes=True),
        peers=(),
        base=ROUTE,
        share=0.9,
    ),
    Workload(
        name="A translated list",
        asks=_listing("En français"),
        headers={"accept-language": "fr-CA,fr;q=0.9,en;q=0.8"},
        peers=(),
        base=LISTING,
        share=0.9,
    ),
    Workload(
        name="Class tool with its audit line",
        asks=CLASS.asks,
        shape=Shape(audit=True),
        peers=(),
        base=CLASS,
    ),
]

SCALING = [
    *(
        Workload(name=f"A call among {n:,} tools", asks=CLASS.asks, shape=Shape(tools=n), peers=())
        for n in (10, 2000)
    ),
    *(Workload(name=f"A result of {n:,} rows", asks=_rows(n), peers=()) for n in (100, 10_000)),
    *(
        Workload(
            name=f"An argument of {n:,} numbers",
            asks=[call("sum", {"numbers": [*range(n)]}, {"total": sum(range(n))})],
            peers=(),
        )
        for n in (1000, 100_000)
    ),
]
