"""Two server processes on PostgreSQL and Redis, with the official client."""

import asyncio
import signal
import sys
from contextlib import ExitStack, asynccontextmanager
from itertools import cycle

import httpx2
import pytest

from app_kit.database import Database
from tests.mcp_core.subscriptions.ears import Session, listening, official, post, until
from tests.mcp_core.subscriptions.worker import Base, Counter
from tests.support.commands import clean_environment
from tests.support.servers import Process, free_port
from tests.support.services import ROOT
from tests.support.wire import both_eras, http_client

URI = "app://counters/1"
NEVER = 3600  # so that only the bus can tell


@pytest.fixture
async def start(postgres, redis):
    database = Database(url := postgres.create_database())
    async with database.lifespan(), database.write() as session:
        await session.run_sync(lambda plain: Base.metadata.create_all(plain.connection()))
        session.add(Counter(id=1, value=0))

    def worker(recheck_seconds):
        port = free_port()
        factory = "tests.mcp_core.subscriptions.worker:create_app"
        command = [sys.executable, "-m", "uvicorn", "--factory", factory, "--port", port]
        env = clean_environment(
            DATABASE_URL=url, REDIS_URL=redis.url, RECHECK_SECONDS=str(recheck_seconds)
        )
        return stack.enter_context(Process(command, port=port, cwd=ROOT, env=env))

    with ExitStack() as stack:
        yield lambda recheck_seconds: [worker(recheck_seconds), worker(recheck_seconds)]


def alternating(workers):
    """A load balancer that sends each request to the next worker."""
    ports = cycle(worker.port for worker in workers)

    async def redirect(request):
        request.url = request.url.copy_with(port=next(ports))

    return {"event_hooks": {"request": [redirect]}}


async def increment(worker):
    answer = await post(f"{worker.url}/counters/1")
    assert answer.status_code == 201
    return answer.json()


async def health_becomes(worker, status):
    async with http_client() as http, asyncio.timeout(20):
        while (await http.get(f"{worker.url}/health/ready")).json()["status"] != status:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@asynccontextmanager
async def mirror(worker, mode):
    """A client that reads the counter whenever it is told to, and at no other time."""

    async def follow():
        while True:
            await until(lambda: ear.heard, None)
            ear.heard.clear()
            ear.value = int((await ear.client.read_resource(URI)).contents[0].text)

    async with official(f"{worker.url}/mcp", URI, mode) as ear:
        ear.value, follower = 0, asyncio.create_task(follow())
        try:
            yield ear
        finally:
            follower.cancel()


@asynccontextmanager
async def flow_of_writes(worker):
    """Yields the values that were acknowledged. No write may fail."""
    values, is_flowing = [], True

    async def write():
        while is_flowing:
            values.append(await increment(worker))

    writer = asyncio.create_task(write())
    try:
        await until(lambda: len(values) > 5)
        yield values
    finally:
        is_flowing = False
        await writer


@both_eras
async def test_a_commit_on_either_worker_is_heard_with_requests_alternating(start, mode):
    workers = start(NEVER)
    async with official(f"{workers[0].url}/mcp", URI, mode, http=alternating(workers)) as ear:
        for worker in workers * 2:
            value = await increment(worker)
            await ear.hears(URI)
            assert (await ear.client.read_resource(URI)).contents[0].text == str(value)


async def test_a_restart_of_redis_fails_no_write_and_leaves_nobody_stale(start, redis):
    reader, writer = start(NEVER)
    async with mirror(reader, "auto") as new, mirror(reader, "legacy") as old:
        async with flow_of_writes(writer) as values:
            await until(lambda: new.value and old.value)
            await asyncio.to_thread(redis.stop, signal.SIGKILL)
            await health_becomes(writer, "degraded")
            count = len(values)
            await until(lambda: len(values) > count + 5)
        assert new.value < values[-1]
        await asyncio.to_thread(redis.start)
        await until(lambda: new.value == old.value == values[-1])
        await health_becomes(writer, "ok")
        value = await increment(writer)
        await until(lambda: new.value == old.value == value)


async def test_a_worker_that_dies_between_commit_and_publish_leaves_nobody_stale(start):
    reader, writer = start(0.5)
    async with mirror(reader, "auto") as new, mirror(reader, "legacy") as old:
        async with flow_of_writes(writer) as values:
            await until(lambda: new.value and old.value)
        with pytest.raises(httpx2.TransportError):
            await post(f"{writer.url}/die-before-publishing")
        await until(lambda: new.value == old.value == values[-1] + 1)


async def test_a_session_outlives_redis_and_then_the_worker_that_held_its_stream(start, redis):
    first, second = start(NEVER)
    session = await Session().open(f"{first.url}/mcp")
    await session.subscribe(f"{second.url}/mcp", URI)
    async with session.stream(f"{first.url}/mcp") as ear:
        await asyncio.to_thread(redis.stop)
        assert (await session.ask(f"{second.url}/mcp", "subscribe", URI)).status_code == 503
        await asyncio.to_thread(redis.start)
        await ear.hears(URI)
        first.stop(signal.SIGKILL)
    await health_becomes(second, "ok")
    await increment(second)
    async with session.stream(f"{second.url}/mcp") as ear:
        await ear.hears(URI)
        await increment(second)
        await ear.hears(URI)


async def test_a_stream_ends_gracefully_when_its_worker_stops(start):
    worker, _ = start(NEVER)
    async with listening(f"{worker.url}/mcp", URI) as ear:
        await asyncio.to_thread(worker.stop)
        await ear.ends()
    assert ear.messages[-1]["result"]["resultType"] == "complete"
    assert "Traceback" not in worker.output
