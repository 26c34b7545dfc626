import asyncio
import itertools
import json
import threading
import time

import pytest
from litestar import post
from litestar.di import NamedDependency

from mcp_core import Limits, RequestContext, Tool, mcp_options
from mcp_core.live import calls
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import (
    MODERN,
    REVISIONS,
    bearer,
    both_eras,
    client_of,
    http_of,
    mcp_app,
    plain_auth,
)

OLDER = REVISIONS[1]
WATCHING = {"progressToken": 1}


class Work:
    """A route that waits in two transactions until it is told to finish."""

    def __init__(self, long_running=False, **plugin):
        self.started, self.finish = asyncio.Event(), asyncio.Event()
        self.endings = asyncio.Queue()

        def transaction():
            async def provide():
                ending = "rolled back"
                try:
                    yield None
                    ending = "committed"
                finally:
                    self.endings.put_nowait(ending)

            return provide

        @post(
            "/",
            opt=mcp_options(long_running=long_running),
            dependencies={"first": transaction(), "second": transaction()},
        )
        async def work(
            ctx: NamedDependency[RequestContext],
            first: NamedDependency[None],
            second: NamedDependency[None],
        ) -> str:
            await ctx.progress(0)
            self.started.set()
            await self.finish.wait()
            return "finished"

        self.app = mcp_app(work, **plugin)

    async def ending(self):
        return {await soon(self.endings.get()), await soon(self.endings.get())}


@pytest.mark.parametrize("revision", [MODERN, OLDER])
async def test_a_call_past_its_time_is_stopped_and_says_that_it_may_have_run(revision):
    work = Work(limits=Limits(call_seconds=0.1))
    async with http_of(work.app) as http:
        answer = await (await peer_of(http, revision)).call("work")

        assert answer["result"]["isError"]
        assert "0.1 seconds (Limits.call_seconds). The operation may have run" in text_of(answer)
        assert await work.ending() == {"rolled back"}


@pytest.mark.parametrize("is_proxied", [False, True])
@pytest.mark.parametrize("long_running", [False, True])
async def test_long_running_lifts_the_time_limit_also_through_a_proxy(long_running, is_proxied):
    class Nap(Tool):
        toolbox = "bed"
        root = True

        async def call(self) -> str:
            await asyncio.sleep(0.25)
            return "rested"

    Nap.long_running = long_running
    async with http_of(mcp_app(primitives=[Nap], limits=Limits(call_seconds=0.05))) as http:
        peer = await peer_of(http)
        answer = await (peer.call("call_tool", {"name": "nap"}) if is_proxied else peer.call("nap"))

    assert ("rested" if long_running else "Limits.call_seconds") in text_of(answer)


@both_eras
@pytest.mark.parametrize("long_running", [False, True])
async def test_a_call_that_the_official_client_cancels_rolls_back(mode, long_running, caplog):
    work = Work(long_running)
    async with client_of(work.app, mode=mode) as client:
        call = asyncio.create_task(client.call_tool("work"))
        await soon(work.started.wait())
        call.cancel()

        assert await work.ending() == {"rolled back"}
        assert (await client.list_tools()).tools
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_an_older_client_that_hangs_up_has_not_cancelled():
    work = Work()
    async with http_of(work.app) as http:
        peer = await peer_of(http, OLDER)
        async with peer.stream("tools/call", {"name": "work", "_meta": WATCHING}) as messages:
            await anext(messages)
        await asyncio.sleep(3 * calls.TICK_SECONDS)
        work.finish.set()

        assert await work.ending() == {"committed"}


async def test_long_work_that_nobody_waits_for_gets_its_time_limit_back():
    work = Work(long_running=True, limits=Limits(call_seconds=0.05))
    async with http_of(work.app) as http:
        peer = await peer_of(http, OLDER)
        async with peer.stream("tools/call", {"name": "work", "_meta": WATCHING}) as messages:
            await anext(messages)

        assert await work.ending() == {"rolled back"}


async def test_a_cancellation_reaches_only_its_own_session_and_request():
    work = Work()
    async with http_of(work.app) as http:
        peer, other = await peer_of(http, OLDER), await peer_of(http, OLDER)
        async with peer.stream("tools/call", {"name": "work", "_meta": WATCHING}, id=7) as messages:
            await anext(messages)
            for sender, named in ((other, 7), (peer, "7"), (peer, 8), (peer, None), (peer, [7])):
                params = {"requestId": named}
                sent = await sender.send({"method": "notifications/cancelled", "params": params})
                assert sent.status_code == 202
            work.finish.set()

            assert text_of(await anext(messages)) == "finished"


async def test_a_cancelled_call_gets_no_response():
    work = Work()
    async with http_of(work.app) as http:
        peer = await peer_of(http, OLDER)
        call = asyncio.create_task(peer.all("tools/call", {"name": "work"}, id=7))
        await soon(work.started.wait())
        await peer.send({"method": "notifications/cancelled", "params": {"requestId": 7}})

        assert await soon(call) == []


async def test_work_in_a_thread_stops_at_its_next_report():
    stopped = threading.Event()

    class Grind(Tool):
        def call(self) -> None:
            try:
                for step in range(2000):
                    self.ctx.progress(step)
                    time.sleep(0.01)
            finally:
                if self.ctx.cancelled and step < 1999:
                    stopped.set()

    async with http_of(mcp_app(primitives=[Grind])) as http:
        peer = await peer_of(http)
        async with peer.stream("tools/call", {"name": "grind", "_meta": WATCHING}) as messages:
            await anext(messages)

        assert await asyncio.to_thread(stopped.wait, 10)


@pytest.mark.parametrize(
    ("revision", "accept", "keep_alive"),
    [
        (OLDER, "*/*", b":\n\n"),
        (MODERN, "*/*", b" "),
        (OLDER, "application/json", b" "),
        (MODERN, "text/event-stream", b":\n\n"),
    ],
)
async def test_a_silent_call_sends_keep_alives(monkeypatch, revision, accept, keep_alive):
    monkeypatch.setattr(calls, "KEEP_ALIVE_SECONDS", 0.02)
    work = Work(long_running=True)
    async with http_of(work.app) as http:
        peer = await peer_of(http, revision)
        sent = peer.request("tools/call", {"name": "work"}, headers={"accept": accept})
        async with http.stream("POST", "/mcp", **sent) as response:
            body = b""
            async for chunk in response.aiter_bytes():
                body += chunk
                if body.startswith(keep_alive * 2):
                    work.finish.set()

    assert text_of(json.loads(body.split(b"data:")[-1])) == "finished"


async def test_keep_alives_do_not_cost_the_official_client_a_large_result(monkeypatch):
    monkeypatch.setattr(calls, "KEEP_ALIVE_SECONDS", 0.02)

    class Slow(Tool):
        async def call(self) -> str:
            await asyncio.sleep(0.15)
            return "x" * 2_000_000

    async with client_of(mcp_app(primitives=[Slow])) as client:
        assert len((await client.call_tool("slow")).content[0].text) == 2_000_000


@pytest.mark.parametrize(
    ("limit", "others_served"), [("streams_per_caller", True), ("streams_per_worker", False)]
)
async def test_long_calls_count_towards_the_limits_on_streams(limit, others_served):
    work = Work(long_running=True, auth=plain_auth(), limits=Limits(**{limit: 1}))
    params = {"name": "work", "_meta": WATCHING}
    async with http_of(work.app) as http:
        ada = await peer_of(http, headers=bearer("ada"))
        bob = await peer_of(http, headers=bearer("bob"))
        async with ada.stream("tools/call", params) as messages:
            await anext(messages)
            refused = await ada.post("tools/call", params)
            async with bob.stream("tools/call", params) as others:
                assert ("error" not in await anext(others)) == others_served
            work.finish.set()
            assert text_of(await anext(messages)) == "finished"

        assert refused.status_code == (429 if others_served else 503)
        assert refused.headers["retry-after"]
        assert f"Limits.{limit}" in refused.json()["error"]["message"]
        assert text_of(await ada.call("work")) == "finished"


async def test_a_handler_that_awaits_only_its_progress_can_be_stopped():
    class Spin(Tool):
        async def call(self) -> None:
            for step in itertools.count():
                await self.ctx.progress(step)

    async with http_of(mcp_app(primitives=[Spin], limits=Limits(call_seconds=0.05))) as http:
        assert "Limits.call_seconds" in text_of(await (await peer_of(http)).call("spin"))
