import asyncio
from contextlib import aclosing

import pytest

from app_kit import rates, shared_rates
from app_kit.rates import RateLimiter, parse_rate


@pytest.fixture(params=["memory", pytest.param("redis", marks=pytest.mark.redis)])
async def limiter(request):
    url = request.getfixturevalue("redis").url if request.param == "redis" else None
    async with aclosing(RateLimiter(url)) as limiter:
        yield limiter


async def allowed(limiter, times, rate, *key):
    return (await asyncio.gather(*(limiter.hit(rate, *key) for _ in range(times)))).count(None)


async def test_past_the_rate_a_caller_learns_how_long_to_wait(limiter):
    assert await allowed(limiter, 5, "3/minute", "ada") == 3
    assert 50 < await limiter.hit("3/minute", "ada") <= 60


async def test_keys_and_rates_are_counted_apart(limiter):
    for rate, *key in [
        ("1/hour", "a", "b"),
        ("1/hour", "a/b"),
        ("1/day", "a", "b"),
        ("1/day", "\ud800"),
    ]:
        assert await allowed(limiter, 2, rate, *key) == 1


async def test_testing_counts_nothing_and_clearing_forgets(limiter):
    assert [await limiter.test("1/hour", "ada") for _ in range(2)] == [None, None]
    assert await limiter.hit("1/hour", "ada") is None
    assert await limiter.test("1/hour", "ada")
    await limiter.clear("1/hour", "ada")
    assert await limiter.hit("1/hour", "ada") is None


async def test_waiting_as_told_is_enough(limiter):
    while not (wait := await limiter.hit("1/second", "ada")):
        pass
    await asyncio.sleep(wait + 0.05)
    assert await limiter.hit("1/second", "ada") is None


async def test_memory_is_bounded_by_forgetting_the_oldest(monkeypatch):
    monkeypatch.setattr(rates, "MAX_KEYS", 10)
    limiter = RateLimiter()
    for number in range(11):
        await limiter.hit("1/hour", str(number))
    assert [bool(await limiter.test("1/hour", key)) for key in "01"] == [False, True]


def test_a_wrong_rate_is_refused_with_an_example():
    assert parse_rate("10/15 minutes") == (10, 900)
    with pytest.raises(ValueError, match="600/minute"):
        parse_rate("often")


async def test_workers_share_one_count_and_keep_their_own_through_an_outage(redis, monkeypatch):
    monkeypatch.setattr(shared_rates, "RETRY_AFTER", 0.05)
    async with aclosing(RateLimiter(redis.url)) as one, aclosing(RateLimiter(redis.url)) as two:
        assert [await allowed(worker, 6, "10/hour", "ada") for worker in (one, two)] == [6, 4]
        await asyncio.to_thread(redis.stop)
        assert await allowed(one, 10, "10/hour", "ada") == 4
        await asyncio.to_thread(redis.start)
        await asyncio.sleep(0.1)
        assert [await allowed(worker, 1, "1/hour", "bo") for worker in (one, two)] == [1, 0]


async def test_a_silent_redis_delays_one_request_and_not_the_next():
    connections = []
    server = await asyncio.start_server(lambda _, writer: connections.append(writer), "127.0.0.1")
    url = f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with server, aclosing(RateLimiter(url)) as limiter:
        waits = [await limiter.hit("5/hour", "ada") for _ in range(50)]
        for connection in connections:
            connection.close()
    assert (waits.count(None), len(connections)) == (5, 1)
