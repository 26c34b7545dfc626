"""The read that is repeated at intervals."""

import asyncio
import logging

import pytest
from litestar import get
from litestar.exceptions import HTTPException, NotAuthorizedException, PermissionDeniedException
from litestar.middleware import AbstractAuthenticationMiddleware, AuthenticationResult
from litestar.params import FromPath

from mcp_core import Limits, PublicError, mcp_options
from mcp_core.live import streams
from mcp_core.subscriptions import notify, self_published
from tests.mcp_core.subscriptions.ears import listening, post, until
from tests.support.servers import serve
from tests.support.wire import PlainTokens, bearer, mcp_app, plain_auth, request

ROOM = "app://rooms/1"
OFTEN = {"recheck_seconds": 0.03}


async def more_reads(hotel, count=3):
    target = hotel.reads[1] + count
    await until(lambda: hotel.reads[1] >= target)


async def test_a_change_whose_event_was_lost_is_caught_once(hotel):
    async with listening(await hotel.serve(**OFTEN), ROOM, "app://rooms/2") as ear:
        await more_reads(hotel)
        hotel.rooms[1] = "Pine"
        assert await ear.hears(ROOM) == [ROOM]


async def test_a_lost_change_that_undoes_a_delivered_one_is_caught(hotel):
    async with listening(await hotel.serve(recheck_seconds=0.4), ROOM) as ear:
        notify(ROOM)  # the client may read "Pine" now, which no later read of ours will see
        await until(lambda: len(ear.heard) == 2)
        assert hotel.reads[1] >= 2


@pytest.mark.parametrize("gone", [None, PublicError("Unknown room")])
async def test_a_deleted_resource_tells_its_subscribers_and_is_silent_until_it_is_back(hotel, gone):
    async with listening(await hotel.serve(**OFTEN), ROOM) as ear:
        hotel.rooms[1] = gone
        await ear.hears(ROOM)
        notify(ROOM)  # "not found" may be how the app hides it from this caller
        await ear.hears()
        hotel.rooms[1] = "Oak"
        await ear.hears(ROOM)


async def test_a_passing_failure_ends_nothing_and_is_logged_once(hotel, caplog):
    reported = []
    url = await hotel.serve(on_error=lambda *crash: reported.append(crash), **OFTEN)
    async with listening(url, ROOM) as ear:
        hotel.rooms[1] = RuntimeError("The database is restarting")
        await more_reads(hotel)
        await ear.hears()
        notify(ROOM)
        await ear.hears(ROOM)
        hotel.rooms[1] = "Pine"
        await ear.hears(ROOM)
        assert not ear.has_ended
    assert caplog.text.count("could not be read for its subscribers") == 1
    assert not reported


async def test_a_read_that_hangs_is_given_up(hotel):
    async with listening(await hotel.serve(limits=Limits(call_seconds=0.2), **OFTEN), ROOM) as ear:
        hotel.rooms[1] = lambda _: asyncio.Event().wait()
        await more_reads(hotel, 1)
        hotel.rooms[1] = "Pine"
        await ear.hears(ROOM)


async def test_a_route_that_is_busy_keeps_the_stream_and_one_that_refuses_ends_it():
    statuses = [200, 503, 429, 200, 403]

    @get("/rooms/{id:int}", opt=mcp_options(resource="app://rooms/{id}", subscribe=True))
    async def room(id: FromPath[int]) -> str:
        if (status := statuses.pop(0)) != 200:
            raise HTTPException(status_code=status)
        return "Oak"

    app = mcp_app(room, watchers=[self_published("app://rooms/{id}")], **OFTEN)
    async with serve(app) as url, listening(url + "/mcp", ROOM) as ear:
        await ear.ends()
    assert not statuses
    assert not ear.heard
    assert ear.messages[-1]["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == 1


async def test_each_read_is_as_the_subscriber_with_fresh_hooks(hotel):
    plans = {"ada": "free", "bob": "free"}

    async def plan(resource):
        return resource.context["plan"]

    hotel.rooms[1] = plan
    url = await hotel.serve(
        auth=plain_auth(),
        context=lambda ctx: {"plan": plans[ctx.user]},
        visible_to=lambda ctx, entry: ctx.context["plan"] != "closed",
        **OFTEN,
    )
    async with (
        listening(url, ROOM, headers=bearer("ada")) as ada,
        listening(url, ROOM, headers=bearer("bob")) as bob,
    ):
        plans["ada"] = "paid"
        await ada.hears(ROOM)
        plans["ada"] = "closed"
        await ada.ends()
        assert not (bob.heard or bob.has_ended)


@pytest.mark.parametrize("by", ["guard", "middleware"])
async def test_the_apps_own_authentication_is_asked_again(hotel, by):
    keys = {"k1"}

    def guard(connection, handler):
        if connection.headers.get("x-api-key") not in keys:
            raise PermissionDeniedException

    class Keys(AbstractAuthenticationMiddleware):
        async def authenticate_request(self, connection):
            if connection.headers.get("x-api-key") not in keys:
                raise NotAuthorizedException
            return AuthenticationResult(user="ada", auth=None)

    layer = {"guards": [guard]} if by == "guard" else {"middleware": [Keys]}
    url = await hotel.serve(app=layer, **OFTEN)
    async with listening(url, ROOM, headers={"x-api-key": "k1"}) as ear:
        await more_reads(hotel)
        assert not ear.has_ended
        keys.clear()
        await ear.ends()


async def test_an_issuer_that_is_down_keeps_the_stream_and_a_revoked_token_ends_it(
    hotel, monkeypatch
):
    monkeypatch.setattr(streams, "SWEEP_SECONDS", 0.03)

    class Tokens(PlainTokens):
        state, refusals = "valid", 0

        async def verify_token(self, token):
            if self.state == "down":
                self.refusals += 1
                raise ConnectionError
            return await super().verify_token(token) if self.state == "valid" else None

    tokens = Tokens()
    url = await hotel.serve(auth=plain_auth(verifier=tokens), **OFTEN)
    async with listening(url, ROOM, headers=bearer("ada")) as ear:
        tokens.state = "down"
        await until(lambda: tokens.refusals > 4)
        assert not ear.has_ended
        tokens.state = "revoked"
        await ear.ends()


async def test_repeated_reads_use_up_no_rate_and_leave_no_audit_lines(hotel, caplog):
    caplog.set_level(logging.INFO, "moorage.audit")
    url = await hotel.serve(auth=plain_auth(), limits=Limits(rate="2/hour"), **OFTEN)
    async with listening(url, ROOM, headers=bearer("ada")):
        await more_reads(hotel, 5)
        assert (await post(url, **request("tools/list", headers=bearer("ada")))).status_code == 200
    assert [r.fields["subject"] for r in caplog.records if r.name == "moorage.audit"] == ["ada"]


async def test_reads_stop_with_the_stream(hotel):
    async with listening(await hotel.serve(**OFTEN), ROOM):
        await more_reads(hotel)
    await asyncio.sleep(0.2)
    reads = hotel.reads[1]
    await asyncio.sleep(0.1)
    assert hotel.reads[1] == reads


async def test_reads_find_the_endpoint_of_an_app_under_a_prefix(hotel):
    app = hotel.app(app={"path": "/api"}, **OFTEN)

    async def behind_proxy(scope, receive, send):
        if scope["type"] == "http":
            scope |= {"root_path": "/api", "path": "/api" + scope["path"]}
        await app(scope, receive, send)

    async with serve(behind_proxy) as url, listening(url + "/api/mcp", ROOM) as ear:
        hotel.rooms[1] = "Pine"
        await ear.hears(ROOM)
