import logging
import time
from contextlib import AsyncExitStack

import pytest

from mcp_oauth.testing import cheap_passwords
from tests.mcp_oauth.server import running


@pytest.fixture(autouse=True)
def _cheap_passwords():
    with cheap_passwords():
        yield


@pytest.fixture
async def start(database_url):
    """Starts a server with some options. All of one test's servers share its database."""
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
