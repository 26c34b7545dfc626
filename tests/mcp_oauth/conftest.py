import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import anyio
import pytest
from sqlalchemy import event

from app_kit.database import Database
from mcp_oauth.migrations import migrations
from mcp_oauth.testing import cheap_passwords
from tests.mcp_oauth.server import running


@pytest.fixture(autouse=True)
def _cheap_passwords():
    with cheap_passwords():
        yield


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("oauth") / "migrated.sqlite3"
    with ThreadPoolExecutor() as thread:  # this thread may already have a loop
        thread.submit(asyncio.run, migrations.upgrade(Database(f"sqlite:///{path}"))).result()
    return path.read_bytes()


@pytest.fixture
async def start(database_url, migrated_sqlite):
    """Starts a server with some options. All of one test's servers share its database."""
    if database_url.startswith("sqlite"):
        await anyio.Path(database_url.removeprefix("sqlite:///")).write_bytes(migrated_sqlite)
    async with AsyncExitStack() as stack:
        yield lambda **options: stack.enter_async_context(running(database_url, **options))


@pytest.fixture
async def server(start):
    return await start()


@pytest.fixture
async def app(server):
    """A public client with a loopback redirect."""
    return await server.register()


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the wall clock on."""
    real, offset = time.time, 0

    def wait(seconds):
        nonlocal offset
        offset += seconds

    monkeypatch.setattr(time, "time", lambda: real() + offset)
    return wait


@pytest.fixture
def events(caplog):
    """`events("signed_in")` gives the fields of each audit line of that kind so far."""
    caplog.set_level(logging.INFO, "moorage.audit")
    return lambda name: [
        record.fields
        for record in caplog.records
        if getattr(record, "event", None) == f"oauth.{name}"
    ]


@pytest.fixture
def statements(server):
    """The queries that the server sends from now on, each with its parameters."""
    sent = []

    def record(connection, cursor, statement, parameters, *_):
        if not statement.startswith("BEGIN"):
            sent.append((statement, parameters))

    for engine in {server.database.engine, server.database.write_engine}:
        event.listen(engine.sync_engine, "before_cursor_execute", record)
    return sent
