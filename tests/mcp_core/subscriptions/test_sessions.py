"""Subscriptions of the older revisions, with each request on another worker."""

import asyncio

import pytest
from litestar.exceptions import PermissionDeniedException

from mcp_core import Limits, MemoryBus, PublicError, require_scopes
from mcp_core.subscriptions import notify
from tests.mcp_core.subscriptions.ears import Session, until
from tests.support.wire import bearer, http_client, plain_auth

ROOM, OTHER = "app://rooms/1", "app://rooms/2"


async def workers(hotel, **plugin):
    bus = MemoryBus()
    return [await hotel.serve(bus=bus, **plugin) for _ in range(2)]


async def test_the_stream_may_open_before_or_after_a_subscription(hotel):
    a, b = await workers(hotel)
    session, stranger = await Session().open(a), await Session().open(a)
    await session.subscribe(a, ROOM)
    async with session.stream(b) as ear, stranger.stream(b) as elsewhere:
        await session.subscribe(a, OTHER)
        await ear.hears()
        notify(ROOM)
        notify(OTHER)
        await ear.hears(ROOM, OTHER)
        assert ear.messages[0]["params"] == {"uri": ROOM}

        await session.ask(a, "unsubscribe", ROOM)
        notify(ROOM)
        notify(OTHER)
        await ear.hears(OTHER)
        assert not elsewhere.messages


async def test_a_change_before_the_stream_opens_is_told_when_it_does(hotel):
    a, b = await workers(hotel)
    session = await Session().open(a)
    await session.subscribe(a, ROOM)
    await session.subscribe(b, OTHER)
    hotel.rooms[1] = "Pine"
    async with session.stream(b) as ear:
        await ear.hears(ROOM)


async def test_a_new_stream_replaces_the_old_and_is_told_to_read_again(hotel):
    a, b = await workers(hotel)
    session = await Session().open(a)
    async with session.stream(a) as old:
        await session.subscribe(b, ROOM)
        async with session.stream(b) as new:
            await old.ends()
            await new.hears(ROOM)
            notify(ROOM)
            await new.hears(ROOM)


async def test_deleting_the_session_ends_its_stream(hotel):
    a, b = await workers(hotel)
    session = await Session().open(a)
    async with session.stream(a) as ear, http_client() as http:
        await session.subscribe(a, ROOM)
        await http.delete(b, headers=session.headers)
        await ear.ends()


@pytest.mark.parametrize(
    ("uri", "code"), [(OTHER, -32602), ("app://rooms/404", -32002), ("a:b", -32002), (7, -32602)]
)
async def test_only_a_caller_who_can_read_may_subscribe(hotel, uri, code):
    hotel.rooms[2] = PublicError("Not yours")
    session = await Session().open(url := await hotel.serve())
    assert (await session.ask(url, "subscribe", uri)).json()["error"]["code"] == code


async def test_a_session_holds_a_limited_number_of_uris_however_they_arrive(hotel):
    urls = await workers(hotel, limits=Limits(uris_per_subscription=2))
    session = await Session().open(urls[0])
    uris = [f"{ROOM}?floor={floor}" for floor in range(6)]
    asked = [session.ask(urls[n % 2], "subscribe", uri) for n, uri in enumerate(uris)]
    answers = dict(zip(uris, await asyncio.gather(*asked), strict=True))
    kept = [uri for uri in uris if "Limits.uris_per_subscription" not in answers[uri].text]
    assert len(kept) == 2
    await session.subscribe(urls[0], kept[0])


async def test_a_uri_that_is_refused_later_falls_silent_and_the_others_go_on(hotel):
    session = await Session().open(url := await hotel.serve(recheck_seconds=0.03))
    async with session.stream(url) as ear:
        await session.subscribe(url, ROOM)
        await session.subscribe(url, OTHER)
        hotel.rooms[1], reads = PermissionDeniedException(), hotel.reads[1]
        await until(lambda: hotel.reads[1] > reads + 1)
        notify(ROOM)
        notify(OTHER)
        await ear.hears(OTHER)


async def test_a_stream_whose_token_is_too_narrow_ends_so_that_it_returns_with_the_new(hotel):
    hotel.resource.guards = [require_scopes("rooms")]
    url = await hotel.serve(auth=plain_auth())
    session = await Session().open(url, bearer("ada"))
    async with session.stream(url) as narrow:
        session.headers |= bearer("ada+rooms")
        await session.subscribe(url, ROOM)
        await narrow.ends()
    async with session.stream(url) as wide:
        await wide.hears(ROOM)
