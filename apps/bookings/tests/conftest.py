import pytest
from sqlalchemy import delete

from apps.bookings.tests.running import running
from bookings.booking.models import Booking


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
)
async def server(request, tmp_path_factory):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path_factory.mktemp('bookings') / 'test.sqlite3'}"
    else:
        url = request.getfixturevalue("postgres").create_database()
    async with running(url) as site:
        yield site


@pytest.fixture
async def site(server):
    """The running app, on each engine, with the demo's rooms and no bookings."""
    async with server.database.write() as session:
        await session.execute(delete(Booking))
    return server


@pytest.fixture
async def ada(site):
    async with site.rest("ada") as http:
        yield http


@pytest.fixture
async def bob(site):
    async with site.rest("bob") as http:
        yield http
