import asyncio
import base64
import json
import re
import tempfile
from pathlib import Path

import pytest
from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Stream

from mcp_core import RequestContext, mcp_options
from mcp_core.live import spool
from tests.mcp_core.live.worker import LINE, worker_process
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import MODERN, REVISIONS, http_client, http_of, mcp_app

TEXT = 'é"\\\r\n\u2028😀x' * 150_000  # its characters straddle the chunks
ROWS = [{"name": "é" * 500}] * 2000
LONG = mcp_options(long_running=True)


def pieces(data):
    async def generate():
        for start in range(0, len(data), 100_001):
            yield data[start : start + 100_001]

    return generate()


@get("/text", opt=LONG)
async def text(ctx: NamedDependency[RequestContext]) -> Stream:
    await ctx.progress(0)
    return Stream(pieces(TEXT.encode()), media_type="text/plain")


@get("/cut", opt=mcp_options(long_running=True, max_bytes=1_500_001))
async def cut() -> Stream:
    return Stream(pieces(TEXT.encode()), media_type="text/plain")


@get("/blob", opt=LONG)
async def blob() -> Stream:
    return Stream(pieces(TEXT.encode()), media_type="application/zip")


@get("/rows", opt=LONG)
async def rows() -> list[dict[str, str]]:
    return ROWS


@get("/broken", opt=LONG)
async def broken(ctx: NamedDependency[RequestContext], hang: FromQuery[bool]) -> Stream:
    async def generate():
        yield TEXT.encode()
        await ctx.progress(0)
        await asyncio.sleep(100 if hang else 0)
        raise RuntimeError("The export broke")

    return Stream(generate(), media_type="text/plain")


@pytest.fixture(scope="module")
async def http():
    async with http_of(mcp_app(text, cut, blob, rows, broken)) as http:
        yield http


@pytest.fixture
async def files(monkeypatch):
    """Requires that the test spooled to a file, and that the file is gone."""
    opened = []

    def noted():
        opened.append(tempfile.TemporaryFile())  # noqa: SIM115
        return opened[-1]

    monkeypatch.setattr(spool, "TemporaryFile", noted)
    yield
    [file] = opened
    for _ in range(1000):
        await asyncio.sleep(0 if file.closed else 0.01)
    assert file.closed


@pytest.mark.parametrize("revision", [MODERN, REVISIONS[3]])
@pytest.mark.parametrize("accept", ["application/json", "text/event-stream", "*/*"])
async def test_spooled_text_arrives_whole(http, files, accept, revision):
    params = {"name": "text", "_meta": {"progressToken": 1}}
    peer = await peer_of(http, revision)

    body = (await peer.post("tools/call", params, headers={"accept": accept})).content

    assert text_of(json.loads(body.strip().split(b"\n")[-1].removeprefix(b"data:"))) == TEXT


async def test_spooled_text_past_its_limit_is_cut_at_a_character(http, files):
    answer = (await (await peer_of(http)).post("tools/call", {"name": "cut"})).json()

    kept, _, notice = text_of(answer).rpartition("\n\n[")
    assert kept == TEXT.encode()[:1_500_001].decode(errors="ignore")
    assert "1500001 bytes" in notice


async def test_spooled_bytes_arrive_whole(http, files):
    [block] = (await (await peer_of(http)).call("blob"))["result"]["content"]

    assert base64.b64decode(block["resource"]["blob"], validate=True) == TEXT.encode()


async def test_long_json_is_both_text_and_structured(http):
    answer = await (await peer_of(http)).call("rows")

    assert json.loads(text_of(answer)) == ROWS
    assert answer["result"]["structuredContent"] == {"result": ROWS}


async def test_the_file_goes_when_the_route_fails(http, files):
    assert (await (await peer_of(http)).call("broken", {"hang": False}))["result"]["isError"]


async def test_the_file_goes_when_the_client_leaves(http, files):
    params = {"name": "broken", "arguments": {"hang": True}, "_meta": {"progressToken": 1}}
    async with (await peer_of(http)).stream("tools/call", params) as messages:
        assert (await soon(anext(messages)))["method"] == "notifications/progress"


@pytest.mark.slow
async def test_a_200_mb_export_adds_under_30_mb_to_the_process():
    with worker_process() as worker:

        def peak_bytes():
            status = Path(f"/proc/{worker.process.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

        async with http_client(base_url=worker.url, timeout=100) as http:
            peer = await peer_of(http)
            assert text_of(await peer.call("export", {"megabytes": 0})) is not None
            before = peak_bytes()
            sent = peer.request("tools/call", {"name": "export", "arguments": {"megabytes": 200}})
            async with http.stream("POST", "/mcp", **sent) as response:
                await asyncio.sleep(2)  # a slow reader must not make it buffer
                lines = sum([chunk.count(b"7,") async for chunk in response.aiter_bytes(2**20)])
            added = peak_bytes() - before

    print(f"The export added {added / 1e6:.1f} MB.")
    assert lines == pytest.approx(200_000_000 / len(LINE), abs=5)
    assert added < 30_000_000
