import asyncio
import signal

import pytest

from tests.mcp_core.live.worker import NOTE, worker_process
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import REVISIONS, http_client


@pytest.mark.parametrize(
    "how", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
async def test_at_a_signal_streams_end_cleanly_and_calls_in_flight_finish(how):
    listen = {"notifications": {"resourceSubscriptions": [NOTE]}}
    with worker_process() as worker:
        async with http_client(base_url=worker.url) as http:
            modern, older = await peer_of(http), await peer_of(http, REVISIONS[1])
            async with (
                modern.stream("subscriptions/listen", listen) as listening,
                http.stream("GET", "/mcp", headers=older.headers) as getting,
                older.stream("tools/call", {"name": "ask"}) as asking,
                modern.stream("tools/call", {"name": "nap", "_meta": {"progressToken": 1}}) as nap,
            ):
                for messages in (listening, asking, nap):
                    assert "method" in await anext(messages)

                worker.process.send_signal(how)

                await soon(getting.aread())
                assert "result" in [each async for each in listening][-1]
                assert "stopping" in [each async for each in asking][-1]["error"]["message"]
                assert text_of(await anext(nap)) == "rested"
                await asyncio.to_thread(worker.process.wait, 20)

        assert "Application shutdown complete" in worker.output
        assert "ERROR" not in worker.output
