import asyncio
import signal

import pytest

from mcp_core import RedisBus
from mcp_core.bus import BusUnavailableError, outbox
from tests.mcp_core.subscriptions.ears import until


async def becomes(bus, healthy):
    async with asyncio.timeout(20):
        while await bus.healthy() != healthy:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def listen(bus):
    heard = []
    bus.subscribe("topic", lambda data: heard.append(data))
    return heard


async def test_products_on_one_redis_share_nothing(redis):
    ours, twin = RedisBus(redis.url, "shop"), RedisBus(f"{redis.url}/0", "shop")
    named, numbered = RedisBus(redis.url, "blog"), RedisBus(f"{redis.url}/1", "shop")
    async with ours.running(), twin.running(), named.running(), numbered.running():
        heard = [listen(bus) for bus in (twin, named, numbered)]
        ours.publish("topic", b"x")
        await ours.write("key", {"a": b"1"}, 60)
        await until(lambda: heard[0])
        assert [await named.read("key"), await numbered.read("key")] == [{}, {}]
        assert heard == [[b"x"], [], []]


async def test_an_outage_fails_no_publisher_and_ends_with_a_gap(redis):
    a, b = RedisBus(redis.url, "shop"), RedisBus(redis.url, "shop")
    async with a.running(), b.running():
        here, there = listen(a), listen(b)
        a.publish("topic", b"before")
        await a.read("key")
        await until(lambda: there)
        redis.stop(signal.SIGKILL)
        await becomes(a, False)
        a.publish("topic", b"during")
        await until(lambda: b"during" in here)
        with pytest.raises(BusUnavailableError):
            await a.read("key")

        await asyncio.to_thread(redis.start)
        await becomes(a, True)
        await becomes(b, True)
        a.publish("topic", b"after")
        await until(lambda: b"after" in there)
        assert None in here
        assert None in there
        assert await a.read("key") == {}


async def test_a_worker_starts_without_redis_and_joins_when_it_comes(redis):
    redis.stop()
    bus = RedisBus(redis.url, "shop")
    async with bus.running():
        assert not await bus.healthy()
        await asyncio.to_thread(redis.start)
        await becomes(bus, True)


async def test_a_redis_that_hangs_is_noticed(redis):
    bus = RedisBus(redis.url, "shop")
    async with bus.running():
        heard = listen(bus)
        redis.process.send_signal(signal.SIGSTOP)
        try:
            await becomes(bus, False)
        finally:
            redis.process.send_signal(signal.SIGCONT)
        await until(lambda: heard == [None])


async def test_a_publisher_that_drops_messages_tells_the_other_workers(redis, monkeypatch):
    a, b = RedisBus(redis.url, "shop"), RedisBus(redis.url, "shop")
    async with a.running(), b.running():
        heard = listen(b)
        with monkeypatch.context() as patch:
            patch.setattr(outbox, "MAX_WAITING", 0)
            a.publish("topic", b"dropped")
        await until(lambda: heard == [None])
