"""Two processes on PostgreSQL and Redis, with the official client's requests alternating."""

import asyncio
import itertools
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult
from sqlalchemy import text

from app_kit.database import Database
from tests.mcp_core.live.worker import INSERT, worker_process
from tests.support.services import redis_server
from tests.support.streams import soon
from tests.support.wire import both_eras, http_client

pytestmark = [pytest.mark.postgres, pytest.mark.redis]


class Alternating(httpx2.AsyncHTTPTransport):
    def __init__(self, workers):
        super().__init__(verify=False)
        self.ports = itertools.cycle(worker.port for worker in workers)

    async def handle_async_request(self, request):
        url = request.url.copy_with(port=next(self.ports))
        moved = httpx2.Request(request.method, url, headers=request.headers, stream=request.stream)
        return await super().handle_async_request(moved)


@pytest.fixture(scope="module")
async def database(postgres):
    database = Database(postgres.create_database())
    async with database.lifespan():
        async with database.write() as session:
            await session.execute(text("create table guests (name text primary key)"))
        yield database


@pytest.fixture(scope="module")
def workers(database):
    with redis_server() as redis:
        shared = {"TEST_DATABASE_URL": database.url, "TEST_REDIS_URL": redis.url}
        with worker_process(**shared) as one, worker_process(**shared) as two:
            yield one, two
            assert "Traceback" not in one.output + two.output


@asynccontextmanager
async def client_of(workers, **options):
    async with http_client(transport=Alternating(workers)) as http:
        transport = streamable_http_client(f"{workers[0].url}/mcp", http_client=http)
        async with Client(transport, cache=None, **options) as client:
            await client.list_tools()  # so that no request comes between a call and what follows
            yield client


async def is_invited(database, name):
    async with database.sessions() as session:
        query = text("select count(*) from guests where name = :name")
        return await session.scalar(query, {"name": name}) == 1


@both_eras
async def test_a_question_is_answered_through_the_other_worker(workers, database, mode):
    async def user(context, params):
        assert not await is_invited(database, mode)
        return ElicitResult(action="accept", content={"confirm": True})

    async with client_of(workers, mode=mode, elicitation_callback=user) as client:
        result = await client.call_tool("invite", {"name": mode})

    assert result.content[0].text == "invited"
    assert await is_invited(database, mode)


@both_eras
async def test_a_call_is_cancelled_through_the_other_worker(workers, database, mode):
    guest, has_written = {"name": f"late {mode}"}, asyncio.Event()

    async def hear(*_):
        has_written.set()

    async with client_of(workers, mode=mode) as client:
        call = asyncio.create_task(client.call_tool("dither", guest, progress_callback=hear))
        await soon(has_written.wait())
        call.cancel()

        # The same key can be written only once the call's transaction has rolled back.
        async with database.write() as session:
            assert (await soon(session.execute(INSERT, guest))).rowcount == 1
