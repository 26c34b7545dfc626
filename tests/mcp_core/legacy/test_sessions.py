import asyncio
import gc
import json
import sys

import pytest

from mcp_core import MemoryBus, Resource, Tool, notify, self_published
from tests.support.servers import serve
from tests.support.streams import Peer, peer_of, soon, text_of
from tests.support.wire import MODERN, REVISIONS, bearer, http_of, mcp_app, plain_auth

NEWEST = REVISIONS[1]


class Describe(Tool):
    async def call(self) -> str:
        return json.dumps([self.ctx.revision, dict(self.ctx.client_capabilities)])


class Note(Resource):
    uri = "app://note"
    subscribe = True

    async def read(self) -> str:
        return "text"


def worker(**plugin):
    return mcp_app(primitives=[Describe], **plugin)


@pytest.fixture(scope="module")
async def http():
    async with http_of(worker()) as http:
        yield http


@pytest.mark.parametrize("keys", [[], ["k" * 32]])
@pytest.mark.parametrize("revision", REVISIONS[1:])
async def test_any_worker_knows_what_the_handshake_agreed(revision, keys):
    async with http_of(worker(secret_keys=keys)) as one, http_of(worker(secret_keys=keys)) as two:
        peer = await peer_of(one, revision, capabilities={"roots": {"listChanged": True}})
        sent = peer.request("tools/call", {"name": "describe"})
        del sent["headers"]["mcp-protocol-version"]

        answer = (await two.post("/mcp", **sent)).json()

    assert json.loads(text_of(answer)) == [revision, {"roots": {"listChanged": True}}]


@pytest.mark.parametrize("keys", [[], ["k" * 32]])
async def test_a_session_is_bound_to_its_caller_and_outlives_a_token(keys):
    async with http_of(worker(auth=plain_auth(), secret_keys=keys)) as http:
        peer = await peer_of(http, NEWEST, headers=bearer("ada"))

        assert (await peer.post("ping", headers=bearer("ada+refreshed"))).status_code == 200
        assert (await peer.post("ping", headers=bearer("bob"))).status_code == 404


@pytest.mark.parametrize("id", ["nonsense", "v1.AAAA", "v1." + "A" * 200])
async def test_an_unknown_session_is_told_to_start_again(http, id):
    peer = Peer(http, NEWEST, {}, {"mcp-session-id": id})

    assert (await peer.post("ping")).status_code == 404
    assert (await peer.post("initialize", {"protocolVersion": NEWEST})).status_code == 200


async def test_a_call_needs_no_session_but_what_is_remembered_does(http):
    peer = Peer(http, NEWEST, {}, {})

    assert json.loads(text_of(await peer.call("describe"))) == [NEWEST, {}]
    refused = await peer.post("logging/setLevel", {"level": "info"})
    assert refused.status_code == 400
    assert "Mcp-Session-Id" in refused.json()["error"]["message"]


@pytest.mark.parametrize("header", [NEWEST, MODERN, "2024-11-05", "tomorrow"])
@pytest.mark.parametrize("asked", ["2024-11-05", MODERN, "2099-01-01", None, []])
async def test_initialize_with_an_unknown_version_is_offered_the_newest_it_can_have(
    http, header, asked
):
    peer = Peer(http, NEWEST, {}, {"mcp-protocol-version": header})

    response = await peer.post("initialize", {"protocolVersion": asked, "capabilities": {}})

    assert response.json()["result"]["protocolVersion"] == NEWEST


async def test_any_other_request_with_an_unknown_version_learns_the_supported_ones(http):
    response = await Peer(http, "2024-11-05", {}, {}).post("ping")

    assert response.status_code == 400
    assert response.json()["error"]["data"]["supported"] == REVISIONS


async def test_a_session_id_stays_small_whatever_the_client_declares(http):
    bulk = {"padding": "x" * 100_000}
    declared = {"experimental": {"a": bulk}, "sampling": bulk, "elicitation": bulk}

    peer = await peer_of(http, NEWEST, capabilities=declared)

    assert len(peer.headers["mcp-session-id"]) < 400
    kept = json.loads(text_of(await peer.call("describe")))[1]
    assert kept == {"sampling": {}, "elicitation": {"form": {}}}


async def test_a_deleted_session_is_gone_on_every_worker():
    bus = MemoryBus()
    async with http_of(worker(bus=bus)) as one, http_of(worker(bus=bus)) as two:
        peer = await peer_of(one, NEWEST)
        assert (await peer.post("ping")).status_code == 200

        assert (await two.delete("/mcp", headers=peer.headers)).status_code == 200

        assert (await peer.post("ping")).status_code == 404


async def test_there_is_no_get_stream_where_it_could_carry_nothing(http):
    peer = await peer_of(http, NEWEST)

    assert (await http.get("/mcp", headers=peer.headers)).status_code == 405
    assert (await http.get("/mcp")).status_code == 405


@pytest.mark.parametrize("revision", REVISIONS[1:])
async def test_a_subscription_made_on_one_worker_is_heard_on_the_stream_of_another(revision):
    shared = {"primitives": [Note], "watchers": [self_published(Note.uri)], "bus": MemoryBus()}
    async with http_of(mcp_app(**shared)) as one, http_of(mcp_app(**shared)) as two:
        peer = await peer_of(one, revision)
        assert (await peer.all("resources/subscribe", {"uri": Note.uri}))[0]["result"] == {}
        async with two.stream("GET", "/mcp", headers=peer.headers) as stream:

            async def keep_changing():
                while True:
                    notify(Note.uri)
                    await asyncio.sleep(0.05)

            changes = asyncio.create_task(keep_changing())
            events = (line async for line in stream.aiter_lines() if line.startswith("data:"))
            heard = json.loads((await soon(anext(events))).removeprefix("data:"))
            changes.cancel()

    assert (heard["method"], heard["params"]["uri"]) == (
        "notifications/resources/updated",
        Note.uri,
    )


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_handshakes_that_never_return_keep_memory_flat():
    app = worker()
    sent = Peer(None, NEWEST, {}, {}).request("initialize", {"protocolVersion": NEWEST})
    body = json.dumps(sent["json"]).encode()
    head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    wire = f"{head}content-length: {len(body)}\r\n\r\n".encode() + body

    async with serve(app) as url:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))

        async def objects_after(handshakes):
            for _ in range(handshakes // 100):
                writer.write(wire * 100)
                for _ in range(100):
                    await reader.readuntil(b"mcp-session-id: ")
            gc.collect()
            return sys.getallocatedblocks()

        try:
            before, after = await objects_after(1000), await objects_after(100_000)
        finally:
            writer.close()

    assert after - before < 2000
