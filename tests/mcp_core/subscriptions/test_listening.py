import asyncio
import json
import socket
import tracemalloc
from datetime import datetime
from typing import Annotated
from uuid import UUID

import pytest
from mcp_types import ResourceUpdatedNotification, SubscriptionsAcknowledgedNotification
from msgspec import Meta

from mcp_core import Limits, PublicError, Resource, require_scopes
from mcp_core.subscriptions import notify, self_published, topics
from tests.mcp_core.subscriptions.ears import listen_request, listening, official, post, until
from tests.support.wire import bearer, both_eras, plain_auth, request

ROOM = "app://rooms/1"
Moment = Annotated[datetime, Meta(tz=True)]
TAG = {"io.modelcontextprotocol/subscriptionId": "mine"}


@both_eras
async def test_the_official_client_hears_of_a_change(hotel, mode):
    async with official(await hotel.serve(), ROOM, mode) as ear:
        hotel.rooms[1] = "Pine"
        notify(ROOM)
        notify("app://rooms/2")
        await ear.hears(ROOM)


async def test_the_acknowledgement_comes_first_and_every_message_names_the_subscription(hotel):
    async with listening(await hotel.serve(), ROOM, ROOM, id="mine") as ear:
        notify(ROOM)
        assert await ear.hears(ROOM) == [ROOM]
    agreed, updated = ear.messages
    assert agreed["params"] == {"notifications": {"resourceSubscriptions": [ROOM]}, "_meta": TAG}
    assert updated["params"] == {"uri": ROOM, "_meta": TAG}
    SubscriptionsAcknowledgedNotification.model_validate(agreed)
    ResourceUpdatedNotification.model_validate(updated)


class PlainResource(Resource):
    uri = "app://plain"

    async def read(self) -> str:
        return "text"


async def test_only_what_can_be_read_and_watched_is_agreed_to(hotel):
    hotel.rooms[2] = PublicError("Not yours")
    others = ["app://rooms/2", "app://rooms/404", "app://rooms/x", "app://plain", "nonsense"]
    async with listening(await hotel.serve(primitives=[PlainResource]), *others, ROOM) as ear:
        assert ear.agreed == [ROOM]
        for uri in [*others[:3], ROOM]:
            notify(uri)
        await ear.hears(ROOM)


@pytest.mark.parametrize(
    ("uris", "reason"),
    [
        (["app://rooms/2"], "Not yours"),
        (["app://rooms/404"], "not found"),
        (["app://nowhere"], "not found"),
        (["app://plain"], "offers no subscriptions"),
        ([7], "resourceSubscriptions"),
        (["app://rooms/" + "1" * 9000], "Limits.uri_length"),
        ([ROOM, "a:b", "a:c", "a:d"], "3 URIs (Limits.uris_per_subscription)"),
    ],
)
async def test_a_request_that_gets_nothing_is_told_why(hotel, uris, reason):
    hotel.rooms[2] = PublicError("Not yours")
    url = await hotel.serve(primitives=[PlainResource], limits=Limits(uris_per_subscription=3))
    error = (await post(url, **listen_request(*uris))).json()["error"]
    assert error["code"] == -32602
    assert reason in error["message"]
    assert not hotel.reads[1]


@pytest.mark.parametrize("params", [{}, {"notifications": []}, {"notifications": None}])
async def test_a_request_needs_a_filter(hotel, params):
    answer = await post(await hotel.serve(), **request("subscriptions/listen", params))
    assert answer.json()["error"]["code"] == -32602


async def test_a_crash_in_the_first_read_fails_the_request_and_is_masked(hotel):
    hotel.rooms[2] = RuntimeError("secret")
    answer = await post(await hotel.serve(), **listen_request(ROOM, "app://rooms/2"))
    assert answer.json()["error"]["code"] == -32603
    assert "secret" not in answer.text


async def test_a_caller_with_too_few_scopes_is_challenged(hotel):
    hotel.resource.guards = [require_scopes("rooms")]
    url = await hotel.serve(auth=plain_auth())
    answer = await post(url, **listen_request(ROOM, headers=bearer("ada")))
    assert answer.status_code == 403
    assert 'scope="rooms"' in answer.headers["www-authenticate"]
    async with listening(url, ROOM, headers=bearer("ada+rooms")) as ear:
        assert ear.agreed == [ROOM]


async def test_a_change_during_the_first_read_is_not_missed(hotel):
    async def changes_while_it_is_read(resource):
        hotel.rooms[1] = "Oak"
        notify(ROOM)
        await asyncio.sleep(0.01)
        await resource.ctx.log("error", "nothing may come before the acknowledgement")
        return "Oak"

    hotel.rooms[1] = changes_while_it_is_read
    async with listening(await hotel.serve(), ROOM) as ear:
        assert ear.agreed == [ROOM]
        await ear.hears(ROOM)


async def test_the_first_change_of_a_burst_comes_at_once_and_the_rest_as_one(hotel, monkeypatch):
    monkeypatch.setattr(topics, "BURST_SECONDS", 0.5)
    async with listening(await hotel.serve(), ROOM) as ear:
        for _ in range(200):
            notify(ROOM)
        await until(lambda: ear.heard)
        assert ear.heard == [ROOM]
        await until(lambda: len(ear.heard) > 1)
        assert await ear.hears(ROOM) == [ROOM, ROOM]


async def test_equivalent_spellings_are_each_told_in_their_own(hotel):
    same = [
        "app://rooms/7",
        "app://rooms/7.0",
        "app://rooms/%37",
        "app://rooms/7?view=a%20b&floor=2.0",
        "app://rooms/7?floor=2&view=a%20%62",
        "app://rooms/7?unknown=1",
    ]
    other_floor = "app://rooms/7?floor=3"
    async with listening(await hotel.serve(), *same, other_floor, ROOM) as ear:
        assert ear.agreed == [*same, other_floor, ROOM]
        notify("app://rooms/007")
        await ear.hears(*same, other_floor)
        notify("app://rooms/7?floor=2")
        await ear.hears(*same)


async def test_a_value_is_compared_as_its_own_type(hotel):
    class KeyResource(Resource):
        uri = "app://clés/{code}/{id}{?at,on}"
        subscribe = True

        async def read(
            self, code: str, id: UUID, at: Moment | None = None, on: bool = False
        ) -> str:
            return code

    key = "0b0e5a8e-6c1f-4f0e-9a53-0d6f5c1d2e3f"
    watchers = [self_published(hotel.template), self_published(KeyResource.uri)]
    same = f"app://cl%C3%A9s/007/{key.upper()}?at=2027-01-01T13:00:00%2B01:00&on=true"
    others = [f"app://clés/7/{key}", f"app://clés/007/{key}?on=false"]
    url = await hotel.serve(primitives=[KeyResource], watchers=watchers)
    async with listening(url, same, *others) as ear:
        assert ear.agreed == [same, *others]
        notify(f"app://clés/007/{key}?on=1&at=2027-01-01T12:00:00Z")
        await ear.hears(same)


async def test_a_subscriber_that_stops_reading_holds_little_and_delays_nobody(hotel, monkeypatch):
    monkeypatch.setattr(topics, "BURST_SECONDS", 0)
    url = await hotel.serve()
    port = int(url.split(":")[2].removesuffix("/mcp"))
    message = listen_request(*(f"{ROOM}?view={n}{'x' * 8000}" for n in range(20)))
    body = json.dumps(message["json"])
    headers = message["headers"] | {"content-type": "application/json", "content-length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    async def change(times):
        for _ in range(times):  # each is 160 KB for the one who does not read
            ear.heard.clear()
            notify(ROOM)
            await until(lambda: ear.heard)

    loop = asyncio.get_running_loop()
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.setblocking(False)
        await loop.sock_connect(deaf, ("127.0.0.1", port))
        await loop.sock_sendall(
            deaf, f"POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\n{head}\r\n{body}".encode()
        )
        assert b"200 OK" in await loop.sock_recv(deaf, 100)
        async with listening(url, ROOM) as ear:
            await change(50)  # fills the kernel's buffers
            tracemalloc.start()
            try:
                await change(50)
                grown, _ = tracemalloc.get_traced_memory()
            finally:
                tracemalloc.stop()
    assert grown < 1_000_000
