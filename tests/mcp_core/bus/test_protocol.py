"""What holds for every bus."""

import asyncio
import threading
from contextlib import AsyncExitStack

import pytest

from mcp_core import MemoryBus, RedisBus
from tests.mcp_core.subscriptions.ears import until


@pytest.fixture(params=["memory", pytest.param("redis", marks=pytest.mark.redis)])
async def ends(request):
    """The bus as two workers have it."""
    if request.param == "memory":
        buses = [MemoryBus()] * 2
    else:
        buses = [RedisBus(request.getfixturevalue("redis").url, "shop") for _ in range(2)]
    async with AsyncExitStack() as stack:
        for bus in buses:
            await stack.enter_async_context(bus.running())
        yield buses


async def test_every_listener_of_a_topic_hears_each_message_once_and_in_order(ends):
    heard = here, there, elsewhere = [], [], []
    for bus, topic, messages in zip([*ends, ends[1]], "aab", heard, strict=True):
        bus.subscribe(topic, lambda data, messages=messages: messages.append(data))
    sent = [b"", b"\x00\xff", *(b"%d" % n for n in range(200))]
    thread = threading.Thread(target=lambda: [ends[0].publish("a", data) for data in sent])
    thread.start()
    thread.join()
    ends[0].publish("b", b"last")
    await until(lambda: elsewhere)
    assert (here, there, elsewhere) == (sent, sent, [b"last"])
    assert await ends[0].healthy()


async def test_a_listener_that_left_or_fails_does_not_affect_the_rest(ends, caplog):
    left, stayed = [], []
    stop = ends[1].subscribe("a", lambda data: left.append(data))
    ends[1].subscribe("a", lambda data: 1 / 0)
    ends[1].subscribe("a", lambda data: stayed.append(data))
    ends[0].publish("a", b"x")
    stop()
    stop()
    await until(lambda: stayed)
    assert not left
    assert "ZeroDivisionError" in caplog.text


async def test_a_record_merges_what_each_worker_writes_and_expires(ends):
    await asyncio.gather(
        ends[0].write("key", {"a": b"1", "é": b"2"}, 60), ends[1].write("key", {"": b""}, 60)
    )
    await ends[1].write("key", {"a": None, "absent": None}, 60)
    assert await ends[0].read("key") == {"é": b"2", "": b""}
    await ends[0].write("key", {}, 0.01)
    await asyncio.sleep(0.03)
    assert await ends[1].read("key") == {}


async def test_the_memory_store_forgets_the_oldest_records_past_its_size():
    bus = MemoryBus(max_bytes=10_000)
    for n in range(100):
        await bus.write(str(n), {"field": b"x" * 1000}, 60)
    kept = [n for n in range(100) if await bus.read(str(n))]
    assert kept == list(range(94, 100))
