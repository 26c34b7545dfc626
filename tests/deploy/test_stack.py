"""docker-compose.yml and the Caddyfile, run as local processes."""

import asyncio
import signal
import stat

import httpx2
import pytest

from tests.support.services import find
from tests.support.signin import Person, signed_in
from tests.support.stack import running_stack
from tests.support.wire import bearer, connect

pytestmark = [pytest.mark.postgres, pytest.mark.redis, pytest.mark.tools, pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def stack():
    with running_stack() as stack:
        yield stack


def readiness(stack):
    reply = httpx2.get(f"{stack.parts['app-1'].url}/health/ready")
    return reply.status_code, reply.json()["status"]


async def test_the_first_user_signs_in_and_the_proxy_reports_their_true_address(stack):
    async with signed_in(f"{stack.url}/mcp", Person("admin", stack.admin_password)) as client:
        assert (await client.list_tools()).tools
    async with httpx2.AsyncClient(headers={"x-forwarded-for": "203.0.113.7"}) as http:
        client = {"redirect_uris": ["http://127.0.0.1/callback"], "client_name": "Forger"}
        assert (await http.post(f"{stack.url}/oauth/register", json=client)).status_code == 201
    (line,) = (line for line in stack.parts["auth"].output.splitlines() if "Forger" in line)
    assert '"address":"127.0.0.1"' in line


def test_each_server_can_open_only_its_own_database_and_secrets(stack):
    def connects(service, role, database):
        url = f"postgresql://{role}@postgres:5432/{database}"
        return not stack.exec(service, find("psql"), url, "-Xwc", "", check=False).returncode

    assert connects("app-1", "app", "app")
    assert not connects("app-1", "app", "auth")
    assert not connects("app-1", "auth", "auth")
    files = list(stack.directory.glob("a*-secrets/[gp]*"))
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 4


async def test_replacing_the_replicas_in_turn_fails_no_call(stack):
    token = stack.exec("auth", "auth-server", "tokens", "issue", "admin").stdout.strip()

    def replace():
        for name in ("app-1", "app-2"):
            stack.restart(name)

    async with connect(f"{stack.url}/mcp", headers=bearer(token)) as client:
        replacing = asyncio.create_task(asyncio.to_thread(replace))
        try:
            while not replacing.done():
                assert (await client.list_tools()).tools
                await asyncio.sleep(0.02)
        finally:
            await replacing


def test_readiness_follows_the_database_and_reports_the_bus(stack):
    assert readiness(stack) == (200, "ok")
    stack.parts["valkey"].stop()
    assert readiness(stack) == (200, "degraded")
    stack.parts["postgres"].stop(signal.SIGINT)
    assert readiness(stack) == (503, "down")
    stack.restart("valkey")
    stack.restart("postgres")
    assert readiness(stack)[0] == 200


def test_the_proxy_logs_no_credential_when_a_server_is_down(stack):
    stack.parts["auth"].stop()
    url, headers = f"{stack.url}/oauth/login?code=hunter2", {"x-api-key": "hunter2"}
    assert httpx2.get(url, headers=headers, timeout=30).status_code in (502, 503)
    stack.restart("auth")
    assert "/oauth/login" in stack.parts["proxy"].output
    assert "hunter2" not in stack.parts["proxy"].output


def test_a_second_up_keeps_the_secrets_and_does_not_bring_a_removed_user_back(stack):
    def secrets():
        return {path: path.read_text() for path in stack.directory.glob("*-secrets/*")}

    before = secrets()
    stack.exec("auth", "auth-server", "users", "remove", "admin", "--yes")
    stack.up()
    assert secrets() == before
    assert "admin" not in stack.exec("auth", "auth-server", "users", "list").stdout
