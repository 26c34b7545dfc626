import asyncio
import json
import socket
import sys
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner
from litestar import Litestar, Request, post

from app_kit.settings import new_secret
from tests.app_kit import tiny_app
from tests.support.commands import clean_environment
from tests.support.servers import Process, free_port, serve
from tests.support.services import ROOT

VALID = {"SECRET_KEY": new_secret(), "PUBLIC_URL": "https://tiny.example"}


def tiny(*arguments, **variables):
    env = {"PORT": str(free_port()), "WORKERS": "1", **VALID, **variables}
    return CliRunner().invoke(
        tiny_app.main, arguments, env=env, prog_name="tiny", catch_exceptions=False
    )


def server(*options, **variables):
    port = free_port()
    command = [sys.executable, "-m", tiny_app.NAME, "run", "--port", port, *options]
    return Process(command, port=port, env=clean_environment(PYTHONPATH=ROOT, **VALID, **variables))


@pytest.mark.parametrize(
    ("options", "variables", "message"),
    [
        ((), {"SECRET_KEY": ""}, "SECRET_KEY is not set"),
        ((), {"PUBLIC_URL": "http://tiny.example"}, "PUBLIC_URL is on plain HTTP"),
        (("--workers", "2"), {}, "Several workers need REDIS_URL"),
        ((), {"DATABASE_URL": "sqlite:///."}, "Cannot open the database"),
        ((), {"DATABASE_URL": "postgresql://me:hunter2/x@127.0.0.1:1/x"}, "malformed"),
    ],
)
def test_run_refuses_with_the_fix(options, variables, message):
    result = tiny("run", *options, **variables)
    assert result.exit_code == 1
    assert message in result.stderr
    assert "hunter2" not in result.output


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in tiny("run", "--port", str(port)).stderr


def test_an_unreachable_database_is_named():
    result = tiny("db", "upgrade", DATABASE_URL=f"postgresql://me@127.0.0.1:{free_port()}/x")
    assert "Check DATABASE_URL" in result.stderr


def test_a_refusal_by_postgresql_is_passed_on(postgres):
    result = tiny("db", "upgrade", DATABASE_URL=f"{postgres.create_database()}_misspelled")
    assert "does not exist. Check DATABASE_URL" in result.stderr


def test_a_new_migration_must_be_applied_before_serving():
    assert "0001_add_notes.py" in tiny("db", "revision", "Add notes").output
    assert not Path(".data").exists()
    assert "Run `tiny db upgrade`" in tiny("run").stderr
    assert "up to date" in tiny("later", "db", "upgrade").output
    assert "already match" in tiny("db", "revision", "Again").output


@pytest.mark.slow
async def test_sigterm_lets_a_request_finish_and_cuts_one_that_outlasts_the_deadline():
    with server(SHUTDOWN_TIMEOUT=2) as process:
        async with httpx2.AsyncClient(base_url=process.url, timeout=30) as http:
            forwarded = await http.get("/who", headers={"x-forwarded-for": "203.0.113.7"})
            assert forwarded.json()["client"] == "203.0.113.7"
            assert (await http.get("/crash?code=hunter2")).status_code == 500
            assert (await http.get("/missing")).status_code == 404
            short, long = (asyncio.create_task(http.get(f"/who?after={s}")) for s in (1, 600))
            await asyncio.sleep(0.5)
            assert await asyncio.to_thread(process.stop) == 0
            assert [(await short).status_code, (await long).status_code] == [200, 500]
        lines = [json.loads(line) for line in process.output.splitlines()]
        assert "hunter2" not in process.output
    (crash,) = (line for line in lines if line["logger"] == "litestar")
    assert "on purpose" in crash["exception"]


@pytest.mark.slow
def test_workers_start_on_redis_and_believe_only_a_trusted_proxy(redis):
    with server("--workers", 2, REDIS_URL=redis.url, TRUSTED_PROXIES="10.0.0.0/8") as process:
        reply = httpx2.get(f"{process.url}/who", headers={"x-forwarded-for": "203.0.113.7"}).json()
        assert reply["client"] == "127.0.0.1"
        assert reply["worker"] != process.process.pid
        assert process.stop() == 0


@pytest.mark.slow
async def test_spans_and_metrics_reach_the_collector_that_dotenv_names_before_exit():
    received = {}

    @post(["/v1/traces", "/v1/metrics"], status_code=200)
    async def collect(request: Request) -> bytes:
        received[request.url.path] = await request.body()
        return b""

    async with serve(Litestar([collect], logging_config=None)) as collector:
        await asyncio.to_thread(Path(".env").write_text, f"OTEL_EXPORTER_OTLP_ENDPOINT={collector}")
        with server() as process:
            await asyncio.to_thread(httpx2.get, f"{process.url}/who")
            await asyncio.to_thread(process.stop)
    assert b"tiny span" in received["/v1/traces"]
    assert b"tiny.asked" in received["/v1/metrics"]
