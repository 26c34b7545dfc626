import asyncio

import pytest
from litestar import Controller, get
from litestar.params import FromPath

from mcp_core import DeclarationError, MCPPlugin, PublicError, mcp_options
from mcp_core.subscriptions import feeds, notify, self_published, watch
from tests.mcp_core.subscriptions.ears import listen_request, listening, post, until
from tests.support.servers import serve
from tests.support.wire import mcp_app

ROOM = "app://rooms/1"
TEMPLATE = "app://rooms/{id}"


def start(app):
    app.plugins.get(MCPPlugin).servers(app)


async def test_a_subscribable_resource_needs_a_watcher(hotel):
    with pytest.raises(DeclarationError, match=r"RoomResource.*needs a watcher.*rooms/\{room\}"):
        start(hotel.app(watchers=[self_published("app://rooms/{room}")]))


async def test_a_watcher_needs_a_subscribable_resource(hotel):
    hotel.resource.subscribe = False
    with pytest.raises(DeclarationError, match="has subscribe=True"):
        start(hotel.app())


async def test_mistakes_in_a_generator_are_named(hotel):
    async def plain(id): ...

    async def misspelt(room):
        yield

    with pytest.raises(DeclarationError, match=r"plain.*yields at each change"):
        watch(TEMPLATE)(plain)
    with pytest.raises(DeclarationError, match="give it a URI template"):
        watch(misspelt)
    with pytest.raises(DeclarationError, match=r"misspelt.*'room'.*floor, id, view"):
        start(hotel.app(watchers=[watch(TEMPLATE)(misspelt)]))
    with pytest.raises(DeclarationError, match="Make each with @watch"):
        start(hotel.app(watchers=[misspelt]))


async def test_a_generator_runs_from_a_uris_first_subscriber_to_its_last(hotel):
    running, changes = [], asyncio.Queue()

    @watch(TEMPLATE)
    async def doors(id: int):
        running.append(id)
        try:
            while True:
                yield await changes.get()
        finally:
            running.remove(id)

    hotel.rooms[2] = PublicError("Not yours")
    url = await hotel.serve(watchers=[doors])
    await post(url, **listen_request("app://rooms/2"))
    assert running == []
    async with listening(url, "app://rooms/%31?view=map") as second:
        async with listening(url, ROOM) as first:
            assert running == [1]
            changes.put_nowait(None)
            await first.hears(ROOM)
        await second.hears("app://rooms/%31?view=map")
        changes.put_nowait(None)
        await second.hears("app://rooms/%31?view=map")
    await until(lambda: not running)


async def test_a_generator_that_takes_a_query_variable_runs_for_each_value(hotel):
    started = []

    @watch(TEMPLATE)
    async def floors(floor: int | None):
        started.append(floor)
        yield await asyncio.Event().wait()

    uris = [ROOM, f"{ROOM}?floor=2", f"{ROOM}?floor=2.0&view=map"]
    async with listening(await hotel.serve(watchers=[floors]), *uris):
        assert started == [None, 2]


@pytest.mark.parametrize("failure", [ConnectionError, asyncio.CancelledError])
async def test_a_generator_that_fails_is_restarted_ever_later(hotel, monkeypatch, caplog, failure):
    monkeypatch.setattr(feeds, "_FIRST_PAUSE", 0.02)
    starts = []

    @watch(TEMPLATE)
    async def flaky():
        starts.append(asyncio.get_running_loop().time())
        if len(starts) < 4:
            raise failure
        yield
        await asyncio.Event().wait()

    async with listening(await hotel.serve(watchers=[flaky]), ROOM) as ear:
        await ear.hears(ROOM)
    assert starts[3] - starts[2] > 0.07
    assert caplog.text.count("flaky failed") == 3


async def test_a_change_while_a_generator_starts_is_not_missed(hotel, monkeypatch):
    monkeypatch.setattr(feeds, "_START_SECONDS", 0.02)

    @watch(TEMPLATE)
    async def late():
        hotel.rooms[1] = "Pine"
        yield await asyncio.Event().wait()

    async with listening(await hotel.serve(watchers=[late], recheck_seconds=600), ROOM) as ear:
        await ear.hears(ROOM)


def tenants_app(names, watcher):
    class RoomController(Controller):
        path = "/accounts/{account:int}"
        opt = mcp_options(endpoint=True)

        @get("/rooms/{id:int}", opt=mcp_options(resource=TEMPLATE, subscribe=True))
        async def show(self, account: FromPath[int], id: FromPath[int]) -> str:
            return names[account]

    return mcp_app(RoomController, watchers=[watcher])


async def test_a_tenant_never_hears_of_anothers_change():
    names = {7: "Oak", 8: "Elm"}
    async with (
        serve(tenants_app(names, self_published(TEMPLATE))) as url,
        listening(f"{url}/accounts/007/mcp", ROOM) as seven,
        listening(f"{url}/accounts/8/mcp", ROOM) as eight,
    ):
        names[7] = "Pine"
        notify(ROOM, account=7)
        await seven.hears(ROOM)
        notify(ROOM, account=7)
        await seven.hears(ROOM)
        assert not eight.heard

        names[8] = "Fir"
        notify(ROOM)  # it does not say whose, so only a copy that differs is announced
        await eight.hears(ROOM)
        assert not seven.heard


@pytest.mark.parametrize("knows_tenant", [True, False])
async def test_a_generator_tells_only_the_tenant_whose_data_changed(knows_tenant):
    names, changes = {7: "Oak", 8: "Elm"}, {7: asyncio.Queue(), 8: asyncio.Queue()}

    async def own(account: int):
        while True:
            yield await changes[account].get()

    async def shared():
        while True:
            yield await changes[7].get()

    async with (
        serve(tenants_app(names, watch(TEMPLATE)(own if knows_tenant else shared))) as url,
        listening(f"{url}/accounts/7/mcp", ROOM) as seven,
        listening(f"{url}/accounts/8/mcp", ROOM) as eight,
    ):
        names[7] = "Pine"
        changes[7].put_nowait(None)
        await seven.hears(ROOM)
        assert not eight.heard
