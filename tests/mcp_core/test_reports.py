import asyncio
from decimal import Decimal

import pytest
from litestar import get
from litestar.di import NamedDependency
from mcp_types import LOG_LEVEL_META_KEY

from mcp_core import RequestContext, Tool, mcp_options
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import MODERN, REVISIONS, both_eras, client_of, http_of, mcp_app

WATCHING = {"progressToken": "p"}


class Count(Tool):
    async def call(self) -> str:
        for value in (1, 1, 0.5, float("nan"), Decimal("2.5")):
            await self.ctx.progress(value, 3, "Counting")
        return "counted"


class CountInThread(Tool):
    def call(self) -> str:
        for value in (1, 2.5):
            self.ctx.progress(value, 3, "Counting")
        return "counted"


class Chatter(Tool):
    async def call(self) -> str:
        await self.ctx.log("debug", "fine print")
        await self.ctx.log("info", "plain")
        await self.ctx.log("error", {"price": Decimal("1.50")}, logger="shop")
        return "said"


@get("/async", opt=mcp_options())
async def count_in_route(ctx: NamedDependency[RequestContext]) -> str:
    for value in (1, 2.5):
        await ctx.progress(value, 3, "Counting")
    await ctx.log("info", ctx.gettext("Counted"))
    return "counted"


@get("/thread", opt=mcp_options(), sync_to_thread=True)
def count_in_route_thread(ctx: NamedDependency[RequestContext]) -> str:
    for value in (1, 2.5):
        ctx.progress(value, 3, "Counting")
    return "counted"


@get("/loop", opt=mcp_options(), sync_to_thread=False)
def count_unawaited(ctx: NamedDependency[RequestContext]) -> str:
    for value in (1, 2.5):
        ctx.progress(value, 3, "Counting")
    return "counted"


def counting_app():
    routes = count_in_route, count_in_route_thread, count_unawaited
    return mcp_app(*routes, primitives=[Count, CountInThread, Chatter])


@pytest.fixture(scope="module")
async def http():
    async with http_of(counting_app()) as http:
        yield http


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize(
    "name",
    ["count", "count_in_thread", "count_in_route", "count_in_route_thread", "count_unawaited"],
)
async def test_progress_only_rises_and_comes_before_the_result(http, revision, name):
    peer = await peer_of(http, revision)

    *reports, last = await peer.all("tools/call", {"name": name, "_meta": WATCHING})

    assert [each["params"] for each in reports if each["method"].endswith("progress")] == [
        {"progressToken": "p", "progress": value, "total": 3, "message": "Counting"}
        for value in (1, 2.5)
    ]
    assert text_of(last) == "counted"


@both_eras
async def test_the_official_client_hears_progress_while_the_call_runs(mode):
    heard = asyncio.Event()

    class Wait(Tool):
        async def call(self) -> str:
            await self.ctx.progress(1)
            await soon(heard.wait())
            return "heard"

    async def hear(*_):
        heard.set()

    async with client_of(mcp_app(primitives=[Wait]), mode=mode) as client:
        result = await client.call_tool("wait", progress_callback=hear)

    assert result.content[0].text == "heard"


async def test_a_call_that_asked_for_no_reports_is_answered_in_json(http):
    response = await (await peer_of(http)).post("tools/call", {"name": "count_in_route"})

    assert text_of(response.json()) == "counted"


@pytest.mark.parametrize("revision", REVISIONS[:2])
async def test_a_client_of_json_alone_gets_the_result_without_the_reports(http, revision):
    peer = await peer_of(http, revision)
    params = {"name": "count_in_route", "_meta": WATCHING}

    response = await peer.post("tools/call", params, headers={"accept": "application/json"})

    assert text_of(response.json()) == "counted"


async def test_reports_are_harmless_over_plain_http(http):
    for path in ("/async", "/thread", "/loop"):
        assert (await http.get(path)).text == "counted"


async def test_log_messages_are_those_at_or_above_the_requested_level(http):
    peer = await peer_of(http)
    params = {"name": "chatter", "_meta": {LOG_LEVEL_META_KEY: "info"}}

    *logged, _ = await peer.all("tools/call", params)

    assert [each["params"] for each in logged] == [
        {"level": "info", "data": "plain"},
        {"level": "error", "data": {"price": "1.50"}, "logger": "shop"},
    ]


@pytest.mark.parametrize("revision", REVISIONS[1:])
async def test_a_session_keeps_its_own_log_level(http, revision):
    quiet, other = await peer_of(http, revision), await peer_of(http, revision)

    await quiet.all("logging/setLevel", {"level": "error"})

    for peer, levels in ((quiet, ["error"]), (other, ["info", "error"])):
        *logged, _ = await peer.all("tools/call", {"name": "chatter"})
        assert [each["params"]["level"] for each in logged] == levels


@pytest.mark.parametrize("level", ["loud", "INFO", 3, ["info"]])
async def test_an_unknown_log_level_is_refused(http, level):
    modern, older = await peer_of(http, MODERN), await peer_of(http, REVISIONS[1])

    refusals = [
        await modern.call("chatter", _meta={LOG_LEVEL_META_KEY: level}),
        *await older.all("logging/setLevel", {"level": level}),
    ]

    for refusal in refusals:
        assert refusal["error"]["code"] == -32602
        assert "emergency" in refusal["error"]["message"]
