"""What the endpoint makes of a request's body and headers, before anything runs."""

import json

import pytest
from litestar import Request
from mcp_types import methods

from mcp_core import Limits, Tool
from tests.support.wire import MODERN, REVISIONS, http_of, mcp_app, request

CALLS = []
JSON = {"content-type": "application/json"}


class EchoTool(Tool):
    async def call(self, value: object = None) -> str:
        CALLS.append(value)
        return "done"


def call(value=1, **options):
    return request("tools/call", {"name": "echo", "arguments": {"value": value}}, **options)


@pytest.fixture(scope="module")
async def server():
    limits = Limits(request_bytes=100_000, json_depth=20, uri_length=100)
    async with http_of(mcp_app(primitives=[EchoTool], limits=limits)) as http:
        yield http


@pytest.fixture
def http(server):
    CALLS.clear()
    return server


@pytest.mark.parametrize("revision", REVISIONS[1:])
async def test_each_older_revision_is_agreed_at_the_same_url(http, revision):
    client = {"name": "host", "version": "1"}
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    message = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
    result = (await http.post("/mcp", json=message)).json()["result"]
    methods.validate_server_result("initialize", revision, result)
    assert result["protocolVersion"] == revision
    assert result["serverInfo"] == {"name": "test", "version": "0.1.0"}


async def test_discovery_names_the_server_and_is_private(http):
    result = (await http.post("/mcp", **request("server/discover"))).json()["result"]
    methods.validate_server_result("server/discover", MODERN, result)
    assert MODERN in result["supportedVersions"]
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "test"
    assert (result["ttlMs"], result["cacheScope"]) == (60_000, "private")


async def test_a_trailing_slash_is_served_without_a_redirect(http):
    assert (await http.post("/mcp/", **call())).status_code == 200
    assert CALLS == [1]


@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("application/json", "application/json"),
        ("text/event-stream", "text/event-stream"),
        ("*/*", "application/json"),
        ("text/*", "text/event-stream"),
        ("application/json;q=0, text/event-stream", "text/event-stream"),
        ("Application/JSON; charset=utf-8", "application/json"),
        (None, "application/json"),
    ],
)
async def test_the_reply_is_in_a_format_that_the_client_takes(http, revision, accept, expected):
    sent = http.build_request("POST", "/mcp", **call(revision=revision))
    del sent.headers["accept"]
    if accept:
        sent.headers["accept"] = accept
    response = await http.send(sent)
    assert response.headers["content-type"].startswith(expected)
    assert json.loads(response.text.split("data:")[-1])["result"]["content"][0]["text"] == "done"


async def test_a_client_that_takes_neither_format_is_refused_before_the_tool_runs(http):
    response = await http.post("/mcp", **call(headers={"accept": "text/html"}))
    assert (response.status_code, CALLS) == (406, [])


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b"{not json", -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":NaN}}', -32700),
        (json.dumps([call()["json"]]).encode(), -32600),
        (b"[]", -32600),
        (b"7", -32600),
        (b'{"id":1,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":true,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":1,"method":7}', -32600),
        (b'{"jsonrpc":"2.0","id":1}', -32600),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":[1]}', -32600),
    ],
)
async def test_a_malformed_message_gets_the_specified_error(http, body, code):
    response = await http.post("/mcp", content=body, headers=JSON)
    assert (response.status_code, response.json()["error"]["code"], CALLS) == (400, code, [])


@pytest.mark.parametrize("content_type", ["text/plain", "application/jsonp", ""])
async def test_a_wrong_content_type_is_refused(http, content_type):
    response = await http.post("/mcp", **call(headers={"content-type": content_type}))
    assert (response.status_code, CALLS) == (415, [])


async def test_a_content_type_may_have_parameters(http):
    await http.post("/mcp", **call(headers={"content-type": "Application/JSON; charset=utf-8"}))
    assert CALLS == [1]


@pytest.mark.parametrize(
    "header", [{"mcp-name": "other"}, {"mcp-method": "tools/list"}, {"mcp-protocol-version": "x"}]
)
async def test_a_header_that_contradicts_the_body_is_refused(http, header):
    response = await http.post("/mcp", **call(headers=header))
    assert (response.status_code, response.json()["error"]["code"], CALLS) == (400, -32020, [])


async def test_a_repeated_routing_header_is_refused(http):
    sent = call()
    headers = [("mcp-name", "harmless"), *sent["headers"].items()]
    response = await http.post("/mcp", json=sent["json"], headers=headers)
    assert (response.json()["error"]["code"], CALLS) == (-32020, [])


async def test_an_unknown_revision_is_told_the_supported_ones(http):
    meta = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    headers = {"mcp-protocol-version": "2099-01-01"}
    response = await http.post("/mcp", **request("tools/list", {"_meta": meta}, headers=headers))
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (400, -32022)
    assert MODERN in error["data"]["supported"]


@pytest.mark.parametrize(("revision", "status"), [(MODERN, 404), ("2025-11-25", 200)])
async def test_an_unknown_method_never_looks_like_a_lost_session(http, revision, status):
    response = await http.post("/mcp", **request("rooms/paint", revision=revision))
    assert (response.status_code, response.json()["error"]["code"]) == (status, -32601)


@pytest.mark.parametrize("chunked", [False, True])
async def test_a_large_request_is_refused_by_the_name_of_its_limit(http, chunked):
    sent = call("x" * 100_000)
    body = json.dumps(sent["json"]).encode()

    async def chunks():
        for start in range(0, len(body), 8192):
            yield body[start : start + 8192]

    content = chunks() if chunked else body
    response = await http.post("/mcp", content=content, headers=sent["headers"] | JSON)
    assert (response.status_code, CALLS) == (413, [])
    assert "Limits.request_bytes" in response.json()["error"]["message"]


@pytest.mark.parametrize(("depth", "refused"), [(17, False), (18, True), (40_000, True)])
async def test_nesting_is_limited_at_the_stated_depth(http, depth, refused):
    sent = call("HERE")
    body = json.dumps(sent["json"]).replace('"HERE"', "[" * depth + "]" * depth)
    response = await http.post("/mcp", content=body, headers=sent["headers"] | JSON)
    assert ("Limits.json_depth" in response.text, len(CALLS)) == (refused, not refused)


async def test_brackets_in_text_and_wide_lists_are_not_nesting(http):
    values = ["[" * 1000, [[n] for n in range(1000)]]
    for value in values:
        await http.post("/mcp", **call(value))
    assert values == CALLS


async def test_a_long_uri_is_refused_by_the_name_of_its_limit(http):
    response = await http.post("/mcp", **request("resources/read", {"uri": "a://" + "b" * 100}))
    assert "Limits.uri_length" in response.json()["error"]["message"]


@pytest.mark.parametrize(("padding", "status"), [(0, 200), (1000, 413)])
async def test_a_middleware_may_read_the_body_first(padding, status):
    def reading(app):
        async def middleware(scope, receive, send):
            await Request(scope, receive).body()
            await app(scope, receive, send)

        return middleware

    app = mcp_app(limits=Limits(request_bytes=1000), app={"middleware": [reading]})
    async with http_of(app) as http:
        response = await http.post("/mcp", **request("tools/list", {"padding": "x" * padding}))
    assert response.status_code == status
