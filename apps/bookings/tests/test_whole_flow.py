"""From the bare URL to a booking with the official client and real processes, deployed each way."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from app_kit.settings import new_secret
from bookings.scopes import READ, SCOPES, WRITE
from tests.support.commands import BIN, clean_environment, run
from tests.support.servers import Process, free_port
from tests.support.signin import Person, signed_in
from tests.support.stack import running_stack
from tests.support.wire import bearer, connect, http_client

pytestmark = pytest.mark.timeout(300)

PASSWORD = new_secret()


@dataclass
class Deployment:
    url: str
    issuer: str
    auth: Callable  # runs a command of the authorization server
    logs: Callable

    def add_user(self, name):
        self.auth("users", "add", name, "--password-stdin", input=PASSWORD)


def command(program, cwd, env):
    return lambda *words, **options: run(BIN / program, *words, cwd=cwd, env=env, **options)


def server(program, cwd, env):
    command(program, cwd, env)("db", "upgrade")
    return Process([BIN / program, "run"], port=env["PORT"], cwd=cwd, env=clean_environment(**env))


def address():
    port = free_port()
    return {"PORT": port, "PUBLIC_URL": f"http://127.0.0.1:{port}", "SECRET_KEY": new_secret()}


@contextmanager
def one_process(folder, request):
    env = address()
    with server("moorage", folder, env) as process:
        command("bookings", folder, env)("demo")
        moorage = command("moorage", folder, env)
        yield Deployment(process.url, process.url, moorage, lambda: process.output)


@contextmanager
def two_processes(folder, request, *, introspect=True):
    postgres, shared = request.getfixturevalue("postgres"), new_secret()
    auth, app = (address() | {"DATABASE_URL": postgres.create_database()} for _ in range(2))
    resource = {"url": f"{app['PUBLIC_URL']}/mcp", "name": "Bookings", "scopes": SCOPES}
    auth |= {"OAUTH_RESOURCES": json.dumps([resource]), "INTROSPECTION_CLIENT_SECRET": shared}
    app |= {"AUTH_ISSUER": auth["PUBLIC_URL"], "AUTH_CLIENT_SECRET": shared if introspect else ""}
    with server("auth-server", folder, auth) as one, server("bookings", folder, app) as two:
        command("bookings", folder, app)("demo")
        auth_server = command("auth-server", folder, auth)
        yield Deployment(two.url, one.url, auth_server, lambda: one.output + two.output)


@contextmanager
def compose(folder, request):
    with running_stack() as stack:
        stack.exec("app-1", "bookings", "demo")
        yield Deployment(
            stack.url,
            stack.url,
            lambda *words, **options: stack.exec("auth", "auth-server", *words, **options),
            lambda: "".join(
                stack.parts[name].output for name in ("auth", "app-1", "app-2", "proxy")
            ),
        )


@pytest.fixture(
    scope="module",
    params=[
        one_process,
        pytest.param(two_processes, marks=pytest.mark.postgres),
        pytest.param(compose, marks=[pytest.mark.postgres, pytest.mark.redis, pytest.mark.tools]),
    ],
)
def deployment(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("deployment"), request) as deployment:
        deployment.add_user("ada")
        yield deployment


@pytest.mark.parametrize(("mode", "day"), [("auto", "2099-05-12"), ("legacy", "2099-05-13")])
async def test_a_client_signs_in_books_a_room_reads_it_back_and_refreshes(deployment, mode, day):
    ada, url = Person("ada", PASSWORD), f"{deployment.url}/mcp"
    slot = {"start": f"{day}T10:00", "minutes": 60, "time_zone": "Europe/Paris"}
    async with signed_in(url, ada, mode=mode) as client:
        assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
        assert "booking_create" in {tool.name for tool in (await client.list_tools()).tools}
        room = (await client.call_tool("room_search", slot)).structured_content["items"][0]
        data = slot | {"room_id": room["id"], "title": "Secret plans"}
        booking = (await client.call_tool("booking_create", {"data": data})).structured_content
        assert [WRITE in asked["scope"] for asked in ada.authorizations] == [False, True]

        session = ada.auth.for_server(url)
        before = await session.get_tokens()
        await session.refresh()
        after = await session.get_tokens()
        assert after.access_token != before.access_token
        assert after.refresh_token != before.refresh_token

        (content,) = (await client.read_resource(f"app://bookings/{booking['id']}")).contents
        assert json.loads(content.text) == booking
        assert (booking["title"], len(ada.authorizations)) == ("Secret plans", 2)

    logs = deployment.logs()
    lines = [json.loads(line) for line in logs.splitlines()]
    assert any(
        line["logger"] == "moorage.audit" and "booking_create" in line.values()
        for line in lines
        if "logger" in line
    )
    for secret in (PASSWORD, after.access_token, after.refresh_token, "Secret plans", "code="):
        assert secret not in logs


async def test_a_client_signs_in_at_the_front_desk_of_one_building(deployment):
    slot = {"start": "2099-05-14T10:00", "minutes": 60}
    async with signed_in(f"{deployment.url}/api/buildings/2/mcp", Person("ada", PASSWORD)) as desk:
        room = (await desk.call_tool("search", slot)).structured_content["items"][0]
        booked = await desk.call_tool(
            "book", {"data": slot | {"room_id": room["id"], "title": "A"}}
        )
    assert booked.structured_content["room"]["building"]["name"] == "Pier Nine"


@pytest.mark.postgres
async def test_without_a_client_secret_the_app_trusts_its_issuers_signature(tmp_path, request):
    with two_processes(tmp_path, request, introspect=False) as deployment:
        deployment.add_user("ada")
        async with signed_in(f"{deployment.url}/mcp", Person("ada", PASSWORD)) as client:
            assert not (await client.call_tool("list_buildings", {})).is_error


@pytest.mark.slow
async def test_a_token_is_good_for_one_audience(deployment):
    issue = ["tokens", "issue", "ada", "--scope", READ]
    for_mcp = bearer(deployment.auth(*issue).stdout.strip())
    for_api = bearer(deployment.auth(*issue, "--resource", f"{deployment.url}/api").stdout.strip())
    async with http_client(base_url=deployment.url) as http:
        assert (await http.get("/api/rooms", headers=for_api)).status_code == 200
        assert (await http.get("/api/rooms", headers=for_mcp)).status_code == 401
        assert (await http.post("/mcp", headers=for_api, json={})).status_code == 401
    async with connect(f"{deployment.url}/mcp", headers=for_mcp) as client:
        assert not (await client.call_tool("list_buildings", {})).is_error


@pytest.mark.slow
async def test_a_disconnected_app_and_a_disabled_user_lose_access_within_ten_seconds(deployment):
    url, people = f"{deployment.url}/mcp", [Person(name, PASSWORD) for name in ("bo", "cy")]
    tokens = []
    for person in people:
        deployment.add_user(person.answers["username"])
        async with signed_in(url, person):
            tokens.append((await person.auth.for_server(url).get_tokens()).access_token)

    async def statuses(token):
        """Of two calls, which a proxy sends to both replicas."""
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        async with http_client(headers=bearer(token)) as http:
            return {(await http.post(url, json=ping)).status_code for _ in range(2)}

    async def after_ten_seconds(token):
        await asyncio.sleep(10)
        return await statuses(token)

    assert await statuses(tokens[0]) == {200}
    async with http_client(cookies=people[0].cookies.jar) as browser:
        page = await browser.get(f"{deployment.issuer}/oauth/account")
        form = dict(re.findall(r'name="(\w+)" value="([^"]+)"', page.text))
        await browser.post(page.url, data=form, headers={"origin": deployment.issuer})
    disconnected = asyncio.create_task(after_ten_seconds(tokens[0]))

    assert await statuses(tokens[1]) == {200}
    await asyncio.to_thread(deployment.auth, "users", "disable", "cy")
    assert [await after_ten_seconds(tokens[1]), await disconnected] == [{401}, {401}]
