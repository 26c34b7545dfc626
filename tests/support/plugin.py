"""Markers and fixtures for every test.

A test with one of the markers below runs only under `--all`, where nothing may be skipped.
"""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.services import postgres_server, redis_server

NEEDS = {
    "postgres": "needs PostgreSQL",
    "redis": "needs Redis or Valkey",
    "node": "needs Node 22 or later",
    "browser": "needs Chromium",
    "tools": "needs nginx, Caddy, docker-compose or actionlint",
    "slow": "installs packages or runs for long",
}
IMPLIED = {"postgres": "postgres", "redis": "redis"}  # fixture: marker

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run tests that need other programs")


def pytest_configure(config):
    for marker, reason in NEEDS.items():
        config.addinivalue_line("markers", f"{marker}: {reason}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for fixture in IMPLIED.keys() & item.fixturenames:
            item.add_marker(IMPLIED[fixture])
        reasons = [reason for marker, reason in NEEDS.items() if item.get_closest_marker(marker)]
        if reasons and not config.getoption("--all"):
            item.add_marker(pytest.mark.skip(reason=f"{', '.join(reasons)}: run `make test-all`"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--all"):
        report.outcome, report.longrepr = "failed", f"skipped under --all: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server for the whole run. Take a database with `create_database()`."""
    with postgres_server() as server:
        yield server


@pytest.fixture
def redis():
    """A Redis server for one test, at `redis.url`."""
    with redis_server() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database_url(request, tmp_path):
    """An empty database, once on each engine."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.sqlite3'}"
    return request.getfixturevalue("postgres").create_database()
