"""Seeded malformed traffic: never a 500, a crash or a reply that is not JSON-RPC."""

import json
import random

import pytest
from litestar import Controller, get
from litestar.params import FromPath, FromQuery

from mcp_core import Prompt, Resource, Tool, mcp_options
from tests.support.wire import MODERN, REVISIONS, http_of, mcp_app, request

TEXTS = [
    *("", " ", "sum", "shelf_show", "call_tool", "open_toolbox", "search_tools", "greet", "shelf"),
    *("app://shelves/1", "app://shelves/{number}{?side}", "app://shelves/1?side=%ff&side=2"),
    *("app://shelves/%2e%2e", "notes://%00", "notes://" + "9" * 5000, "notes://²", "//[", "%"),
    *("ref/prompt", "ref/resource", "debug", "\x00", "é\r\n", "😀", "{", "[1]", "-1", "1e999", "²"),
]
SCALARS = [*TEXTS, None, True, False, 0, 1, -1, 1.5, 2**63, 10**40, 1e308]
KEYS = [
    *("name", "arguments", "uri", "cursor", "ref", "type", "argument", "value", "context", "_meta"),
    *("number", "numbers", "side", "who", "query", "level", "notifications", "progressToken"),
    *("resourceSubscriptions", "requestState", "inputResponses", "requestId", "traceparent"),
    *("protocolVersion", "capabilities", "io.modelcontextprotocol/logLevel", ""),
    *("io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/protocolVersion"),
]
WELL_FORMED = [
    ("server/discover", {}),
    ("initialize", {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}),
    ("tools/list", {"cursor": "0"}),
    ("tools/call", {"name": "sum", "arguments": {"numbers": [1, 2]}}),
    ("tools/call", {"name": "shelf_show", "arguments": {"number": 1, "side": "left"}}),
    ("tools/call", {"name": "call_tool", "arguments": {"name": "shelf_show", "arguments": {}}}),
    ("tools/call", {"name": "search_tools", "arguments": {"query": "shelf"}}),
    ("tools/call", {"name": "open_toolbox", "arguments": {"name": "shelf"}}),
    ("resources/read", {"uri": "notes://1"}),
    ("resources/subscribe", {"uri": "notes://1"}),
    ("resources/unsubscribe", {"uri": "notes://1"}),
    ("prompts/get", {"name": "greet", "arguments": {"who": "Ada"}}),
    ("logging/setLevel", {"level": "debug"}),
    ("notifications/cancelled", {"requestId": 1}),
    (
        "completion/complete",
        {"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "who", "value": ""}},
    ),
]
HEADERS = [
    *("accept", "accept-language", "content-type", "origin", "host", "cookie", "authorization"),
    *("mcp-name", "mcp-method", "mcp-session-id", "mcp-protocol-version", "last-event-id"),
]
HEADER_VALUES = [b"", b"/", b";", b";q=", b"*/*;q=x", b"\xff\xfe", b"[", b"a:b:c", b"=?base64?!?="]
STRAY_BYTES = [
    b"",
    b"\0",
    b"\xff",
    b"\xed\xa0\x80",
    rb"\ud800",
    rb"\u0000",
    b'"',
    b"e999",
    b"-",
    b"[",
]
URI_PIECES = [
    *(
        "1",
        "-",
        "9" * 400,
        "1e3",
        "nan",
        "/",
        "..",
        "?",
        "&",
        "=",
        "#",
        "{",
        "}",
        " ",
        "\0",
        "é",
        "٣",
    ),
    *("%", "%00", "%0d%0a", "%2F", "%25", "%ff", "%ed%a0%80", "side=", "\\"),
]


class SumTool(Tool):
    async def call(self, numbers: list[int]) -> str:
        await self.ctx.progress(1)
        return str(sum(numbers))


class NoteResource(Resource):
    uri = "notes://{number}"

    async def read(self, number: int) -> str:
        return "A note"


class GreetPrompt(Prompt):
    async def call(self, who: str) -> str:
        return f"Greet {who}"


class ShelfController(Controller):
    opt = mcp_options()

    @get("/{number:int}", opt=mcp_options(resource="app://shelves/{number}{?side}"))
    async def show(self, number: FromPath[int], side: FromQuery[str] = "") -> str:
        return f"{number} {side}"


def anything(rng, depth=2):
    match rng.randrange(5 if depth else 3):
        case 3:
            return [anything(rng, depth - 1) for _ in range(rng.randrange(3))]
        case 4:
            return {rng.choice(KEYS): anything(rng, depth - 1) for _ in range(rng.randrange(3))}
    return rng.choice(SCALARS)


def damaged(rng, value):
    if not isinstance(value, dict) or rng.random() < 0.1:
        return anything(rng)
    key = rng.choice([*value, rng.choice(KEYS)])
    return value | {key: damaged(rng, value.get(key))}


@pytest.fixture(scope="module")
async def check():
    crashes = []
    app = mcp_app(
        ShelfController,
        primitives=[SumTool, NoteResource, GreetPrompt],
        on_error=lambda error, details: crashes.append(error),
    )

    async def check(**sent):
        crashes.clear()
        response = await http.post("/mcp", **sent)
        assert (response.status_code < 500, crashes) == (True, []), sent
        if response.status_code == 200:
            reply = json.loads(response.text.split("data: ")[-1])
            assert ("result" in reply) != ("error" in reply), sent

    async with http_of(app) as http:
        yield check


@pytest.mark.parametrize("seed", range(3))
async def test_malformed_requests_are_answered_in_the_protocols_terms(check, seed):
    rng = random.Random(seed)
    for _ in range(400):
        method, params = rng.choice(WELL_FORMED)
        revision = rng.choice([MODERN, MODERN, *REVISIONS])
        params = damaged(rng, params) if rng.random() < 0.7 else params
        is_usable = isinstance(params, dict) and isinstance(params.get("_meta", {}), dict)
        sent = request(method, params if is_usable else {}, revision=revision)
        if rng.random() < 0.3:
            sent["json"] = damaged(rng, sent["json"])
        if rng.random() < 0.2:
            sent["headers"][rng.choice(HEADERS)] = rng.choice(HEADER_VALUES)
        await check(**sent)


async def test_bodies_with_stray_bytes_are_answered_in_the_protocols_terms(check):
    rng = random.Random(0)
    for _ in range(300):
        sent = request(*rng.choice(WELL_FORMED), revision=rng.choice(REVISIONS))
        body = json.dumps(sent["json"]).encode()
        at = rng.randrange(len(body))
        body = body[:at] + rng.choice(STRAY_BYTES) + body[at + rng.randrange(2) :]
        await check(content=body, headers=sent["headers"] | {"content-type": "application/json"})


async def test_malformed_uris_are_answered_in_the_protocols_terms(check):
    rng = random.Random(0)
    for _ in range(300):
        start = rng.choice(["notes://", "app://shelves/", "app://shelves/1?side="])
        uri = start + "".join(rng.choices(URI_PIECES, k=rng.randrange(5)))
        method = rng.choice(["resources/read", "resources/read", "resources/subscribe"])
        await check(**request(method, {"uri": uri}, revision=rng.choice(REVISIONS)))
