import asyncio
import json
import socket
from contextlib import asynccontextmanager, contextmanager

import pytest
from litestar.config.compression import CompressionConfig

from mcp_core import Limits, Resource, Tool, self_published
from mcp_core.live import streams
from tests.support.servers import Process, free_port, serve
from tests.support.services import find
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import (
    REVISIONS,
    PlainTokens,
    bearer,
    http_client,
    http_of,
    mcp_app,
    plain_auth,
)

LISTEN = {"notifications": {"resourceSubscriptions": ["app://note"]}}
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; gzip on; gzip_proxied any; gzip_min_length 0; gzip_types application/json;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {upstream}; }} }}
}}
"""


class Note(Resource):
    uri = "app://note"
    subscribe = True

    async def read(self) -> str:
        return "text"


def notes(**plugin):
    return mcp_app(primitives=[Note], watchers=[self_published(Note.uri)], **plugin)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(streams, "SWEEP_SECONDS", 0.02)
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.06)


@contextmanager
def nginx_before(upstream, folder):
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
    command = [find("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    with Process(command, port=port) as nginx:
        yield nginx.url


@asynccontextmanager
async def through(obstacle, tool, folder):
    compression = CompressionConfig("gzip", minimum_size=1) if obstacle == "gzip" else None
    async with serve(mcp_app(primitives=[tool], app={"compression_config": compression})) as url:
        if obstacle == "nginx":
            with nginx_before(url, folder) as url:
                yield url
        else:
            yield url


@pytest.mark.parametrize("revision", REVISIONS[:2])
@pytest.mark.parametrize("obstacle", ["gzip", pytest.param("nginx", marks=pytest.mark.tools)])
async def test_each_event_arrives_when_it_is_sent(obstacle, revision, tmp_path):
    arrived = asyncio.Queue()

    class Step(Tool):
        async def call(self) -> str:
            for step in range(3):
                await self.ctx.progress(step)
                await soon(arrived.get())
            return "done"

    async with through(obstacle, Step, tmp_path) as url, http_client(base_url=url) as http:
        peer = await peer_of(http, revision)
        params = {"name": "step", "_meta": {"progressToken": 1}}
        async with peer.stream("tools/call", params) as messages:
            for step in range(3):
                assert (await anext(messages))["params"]["progress"] == step
                arrived.put_nowait(step)
            assert text_of(await anext(messages)) == "done"


async def test_a_client_that_stops_reading_holds_up_its_own_call_alone():
    sent = []

    class Flood(Tool):
        async def call(self, steps: int) -> str:
            for step in range(steps):
                await self.ctx.progress(step, message="x" * 100_000)
                sent.append(step)
            return "done"

    async with http_of(mcp_app(primitives=[Flood])) as http:
        peer = await peer_of(http)
        params = {"name": "flood", "arguments": {"steps": 5000}, "_meta": {"progressToken": 1}}
        request = peer.request("tools/call", params)
        body = json.dumps(request["json"])
        headers = request["headers"] | {"host": "localhost", "content-type": "application/json"}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        with socket.create_connection(("127.0.0.1", http.base_url.port)) as deaf:
            deaf.sendall(
                f"POST /mcp HTTP/1.1\r\n{head}content-length: {len(body)}\r\n\r\n{body}".encode()
            )
            count = 0
            while not sent or count < len(sent):
                count = len(sent)
                await asyncio.sleep(0.05)

            assert count < 500
            assert text_of(await peer.call("flood", {"steps": 0})) == "done"


async def test_an_idle_stream_gets_keep_alives(hurried):
    async with http_of(notes()) as http:
        sent = (await peer_of(http)).request("subscriptions/listen", LISTEN)
        async with http.stream("POST", "/mcp", **sent) as response:
            lines = (line async for line in response.aiter_lines() if line)

            assert "acknowledged" in await anext(lines)
            assert [await anext(lines), await anext(lines)] == [":", ":"]


async def test_a_stream_ends_when_its_token_is_revoked_and_no_other_does(hurried):
    revoked = set()

    class Revocable(PlainTokens):
        async def verify_token(self, token):
            return None if token in revoked else await super().verify_token(token)

    app = notes(auth=plain_auth(verifier=Revocable()), limits=Limits(streams_per_caller=1))
    async with http_of(app) as http:
        ada, bob = [await peer_of(http, headers=bearer(user)) for user in ("ada", "bob")]
        async with (
            ada.stream("subscriptions/listen", LISTEN) as hers,
            bob.stream("subscriptions/listen", LISTEN) as his,
        ):
            await anext(hers), await anext(his)
            revoked.add("ada")

            assert "result" in [each async for each in hers][-1]
            assert (await bob.post("subscriptions/listen", LISTEN)).status_code == 429


async def test_a_stream_that_closes_makes_room_for_another():
    async with http_of(notes(limits=Limits(streams_per_worker=1))) as http:
        peer = await peer_of(http)
        async with peer.stream("subscriptions/listen", LISTEN) as messages:
            await anext(messages)
            refused = await peer.post("subscriptions/listen", LISTEN)

        async def reopened():
            while True:
                async with peer.stream("subscriptions/listen", LISTEN) as messages:
                    if "error" not in (first := await anext(messages)):
                        return first

        assert "Limits.streams_per_worker" in refused.json()["error"]["message"]
        assert (await soon(reopened()))["method"].endswith("acknowledged")


async def test_a_stream_whose_client_is_not_reading_still_ends_with_its_token(hurried):
    is_stuck, has_ended = asyncio.Event(), asyncio.Event()

    class Revocable(PlainTokens):
        async def verify_token(self, token):
            return None if is_stuck.is_set() else await super().verify_token(token)

    app = notes(auth=plain_auth(verifier=Revocable()))

    async def with_full_buffers(scope, receive, send):
        async def stuck(message):
            is_stuck.set()
            await asyncio.Future()

        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        await app(scope, receive, stuck)
        has_ended.set()

    async with http_of(with_full_buffers) as http:
        peer = await peer_of(http, headers=bearer("ada"))
        await soon(peer.post("subscriptions/listen", LISTEN))

    assert has_ended.is_set()
