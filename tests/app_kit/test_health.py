import httpx2
from litestar import Litestar

from app_kit.database import Database
from app_kit.health import health_routes
from app_kit.litestar_logging import ProcessLogging
from tests.support.servers import free_port, serve


async def probe(url, **optional):
    database = Database(url)
    routes = [health_routes(database, optional)]
    app = Litestar(routes, lifespan=[database.lifespan], logging_config=ProcessLogging())
    async with serve(app) as base, httpx2.AsyncClient(base_url=base) as http:
        assert (await http.get("/health/live")).status_code == 200
        ready = await http.get("/health/ready")
    return ready.status_code, ready.json()


async def up():
    return True


async def broken():
    raise ConnectionError


async def test_a_failing_optional_part_is_reported_and_the_app_stays_ready(database_url):
    assert await probe(database_url, bus=up) == (
        200,
        {"status": "ok", "database": "ok", "bus": "ok"},
    )
    degraded = {"status": "degraded", "database": "ok", "bus": "degraded"}
    assert await probe(database_url, bus=broken) == (200, degraded)


async def test_without_its_database_the_app_is_alive_and_not_ready(caplog):
    url = f"postgresql://nobody@127.0.0.1:{free_port()}/nothing"
    assert await probe(url) == (503, {"status": "down", "database": "down"})
    assert "The database check failed: ConnectionRefusedError" in caplog.text
