"""Far past each limit, a server that has little memory to spare refuses by name, and goes on."""

import json
import re
import resource
import socket
import sys
from contextlib import AsyncExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path
from select import select

import httpx2
import pytest

from app_kit.settings import new_secret
from tests.support.commands import clean_environment
from tests.support.servers import Process, free_port
from tests.support.services import ROOT
from tests.support.wire import bearer, http_client, request

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does"),
    pytest.mark.timeout(60),
]

MIB = 2**20
SPARE_BYTES = 96 * MIB
FLOOD_BYTES = 1024 * MIB


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("limits")
    settings = {"PORT": port, "PUBLIC_URL": f"http://127.0.0.1:{port}", "DATA_DIR": folder}
    environment = clean_environment(PYTHONPATH=ROOT, SECRET_KEY=new_secret(), **settings)
    command = [sys.executable, "-m", "tests.limits.server"]
    with Process(command, port=port, env=environment, cwd=folder) as server:
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        cap = int(re.search(r"VmData:\s+(\d+)", status)[1]) * 1024 + SPARE_BYTES
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield server


@pytest.fixture
async def http(server):
    async with http_client(base_url=server.url, headers=bearer(new_secret())) as http:
        yield http
        assert (await http.post("/mcp", **listing("bystander"))).status_code == 200
    assert "Traceback" not in server.output


def listing(user):
    return request("tools/list", headers=bearer(user))


def listening(*uris, **options):
    params = {"notifications": {"resourceSubscriptions": uris}}
    return request("subscriptions/listen", params, **options)


def flood(server, start, piece):
    """Send `start`, then `piece` over and over. Returns the status and text that interrupt it."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(start)
        with suppress(ConnectionError):
            for _ in range(FLOOD_BYTES // len(piece)):
                if select([connection], [], [], 0)[0]:
                    break
                connection.sendall(piece)
        with HTTPResponse(connection) as response:
            response.begin()
            return response.status, response.read().decode()


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "media_type", "name"),
    [
        ("/mcp", "application/json", "Limits.request_bytes"),
        ("/oauth/register", "application/json", "32768 bytes"),
        ("/oauth/token", "application/x-www-form-urlencoded", "32768 bytes"),
    ],
)
async def test_a_body_without_end(server, http, path, media_type, name, is_chunked):
    piece, framing = b" " * MIB, f"content-length: {FLOOD_BYTES}"
    if is_chunked:
        piece, framing = b"%x\r\n%b\r\n" % (MIB, piece), "transfer-encoding: chunked"
    lines = ["host: localhost", "authorization: Bearer ada", f"content-type: {media_type}", framing]
    start = "\r\n".join([f"POST {path} HTTP/1.1", *lines, "", ""])
    status, text = flood(server, start.encode(), piece)
    assert status == 413
    assert name in text


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /", b"a"),
        (b"POST /mcp HTTP/1.1\r\nhost: localhost\r\nx-long: ", b"a"),
        (b"POST /mcp HTTP/1.1\r\nhost: localhost\r\n", b"x: many\r\n"),
    ],
)
async def test_a_url_or_headers_without_end(server, http, start, piece):
    status, text = flood(server, start, piece * (32_768 // len(piece)))
    assert status == 400
    assert "The URL and headers are over" in text


async def test_nesting(http):
    sent = request("tools/call", {"name": "wait", "arguments": "DEEP"})
    body = json.dumps(sent["json"]).replace('"DEEP"', "[" * 4_000_000 + "]" * 4_000_000)
    headers = sent["headers"] | {"content-type": "application/json"}
    assert "Limits.json_depth" in (await http.post("/mcp", content=body, headers=headers)).text


async def test_the_length_of_a_uri(http):
    response = await http.post("/mcp", **listening("app://rooms/" + "%41" * 2_000_000))
    assert "Limits.uri_length" in response.text


async def test_the_uris_in_a_subscription(http):
    response = await http.post("/mcp", **listening(*(f"app://rooms/{n}" for n in range(200_000))))
    assert "Limits.uris_per_subscription" in response.text


async def test_the_time_of_a_call(http):
    response = await http.post("/mcp", **request("tools/call", {"name": "wait"}))
    assert "Limits.call_seconds" in response.text


async def test_the_rate_of_a_caller(http):
    responses = [await http.post("/mcp", **listing("eager")) for _ in range(510)]
    assert [response.status_code for response in responses] == [200] * 500 + [429] * 10
    assert "Limits.rate" in responses[-1].text
    assert int(responses[-1].headers["retry-after"]) > 0


async def test_the_streams_of_a_caller_and_of_a_worker(server, http):
    async def held_before_refusal(user):
        client = await streams.enter_async_context(http_client(limits=unlimited))
        sent = listening("app://rooms/1", headers=bearer(user))
        for count in range(1000):
            stream = client.stream("POST", f"{server.url}/mcp", **sent)
            if (response := await streams.enter_async_context(stream)).is_error:
                return count, re.search(r"Limits\.\w+", (await response.aread()).decode())[0]
        return None

    unlimited = httpx2.Limits(max_connections=None)
    async with AsyncExitStack() as streams:
        assert await held_before_refusal("ada") == (100, "Limits.streams_per_caller")
        assert await held_before_refusal("bob") == (50, "Limits.streams_per_worker")
