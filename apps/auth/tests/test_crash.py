import asyncio
import random
import signal
from types import SimpleNamespace

import httpx2
import pytest

from tests.mcp_oauth.parties import LOOPBACK, App, Browser, refusal
from tests.support.commands import BIN
from tests.support.servers import Process

CLIENTS = 16
KILLS = 4


class Device:
    """Refreshes without pause and, like a real client, keeps its token until it has a new one."""

    def __init__(self, app, tokens):
        self.app, self.tokens = app, tokens
        self.lost_replies = 0

    async def storm(self, refreshed):
        while True:
            try:
                response = await self.app.refresh(self.tokens)
            except httpx2.TransportError:
                self.lost_replies += 1
                return
            assert response.status_code == 200, response.text
            self.tokens = response.json()
            refreshed.release()


@pytest.mark.slow
@pytest.mark.timeout(300)
async def test_sigkill_in_a_storm_of_refreshes_signs_nobody_out_and_revives_nothing(
    ready, command, variables
):
    options = ("--id", "app", "--public", "--redirect-uri", LOOPBACK)
    await asyncio.to_thread(command, "clients", "add", "App", *options)
    introspection = ("resource-server", variables["INTROSPECTION_CLIENT_SECRET"])
    chance, port = random.Random(0), int(variables["PORT"])
    with Process([BIN / "auth-server", "run"], port=port, env=variables) as server:
        async with Browser(server.url, timeout=60) as http:
            app = App(SimpleNamespace(http=http, browser=http), "app")
            devices = [Device(app, await app.connect()) for _ in range(CLIENTS)]
            revoked = []
            for _ in range(KILLS):
                victim, refreshed = await app.connect(), asyncio.Semaphore(0)
                async with asyncio.TaskGroup() as storm:
                    for device in devices:
                        storm.create_task(device.storm(refreshed))
                    for _ in range(chance.randint(50, 150)):
                        await refreshed.acquire()
                    assert (await app.post("revoke", token=victim["refresh_token"])).is_success
                    server.stop(signal.SIGKILL)
                revoked.append(victim)
                await asyncio.to_thread(server.start)

            async def is_active(tokens):
                form = {"token": tokens["access_token"]}
                reply = await http.post("/oauth/introspect", data=form, auth=introspection)
                return reply.json()["active"]

            for device in devices:
                assert device.lost_replies == KILLS
                assert await is_active(device.tokens)
                assert await is_active((await app.refresh(device.tokens)).json())
            for tokens in revoked:
                assert not await is_active(tokens)
                assert refusal(await app.refresh(tokens)) == (400, "invalid_grant")
