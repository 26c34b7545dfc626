import asyncio
from contextlib import asynccontextmanager
from traceback import extract_tb

import pytest
from litestar import Controller, get
from litestar.params import FromPath
from mcp import MCPError
from mcp_types import ElicitResult

from mcp_core import Prompt, Resource, Tool, mcp_options, require_scopes
from mcp_core.testing import call_tool, get_prompt, mcp_client, read_resource
from tests.support.wire import both_eras, mcp_app, plain_auth


class EchoTool(Tool):
    async def call(self, message: str) -> dict[str, str]:
        return {"said": message, "to": self.context["user"]}


class WhoTool(Tool):
    guards = [require_scopes("me")]

    async def call(self) -> str:
        return f"{self.ctx.user} {self.ctx.token.scopes}"


def explode(self):
    raise ZeroDivisionError("deep inside")


async def test_call_tool_gives_text_structured_content_and_is_error():
    result = await call_tool(EchoTool, {"message": "hi"}, context={"user": "ada"})
    assert result.text == '{"said":"hi","to":"ada"}'
    assert result.structured_content == {"said": "hi", "to": "ada"}
    assert not result.is_error
    assert (await call_tool(EchoTool)).is_error


@pytest.mark.parametrize(
    ("run", "base"), [(call_tool, Tool), (read_resource, Resource), (get_prompt, Prompt)]
)
async def test_a_crash_is_raised_again_with_its_traceback(run, base):
    with pytest.raises(ZeroDivisionError, match="deep inside") as raised:
        await run(type("Bomb", (base,), {"call": explode, "read": explode, "uri": "app://bomb"}))
    assert extract_tb(raised.tb)[-1].name == "explode"


async def test_one_class_speaks_a_locale(tmp_path):
    class GreetTool(Tool):
        async def call(self) -> str:
            return self.ctx.gettext("Hello")

    (tmp_path / "fr.po").write_text('msgid "Hello"\nmsgstr "Bonjour"')
    assert (await call_tool(GreetTool, locale="fr", locales=tmp_path)).text == "Bonjour"


async def test_one_class_runs_without_its_apps_cards_and_watchers():
    class ShownTool(EchoTool):
        ui = "card.html"

    class Live(Resource):
        uri, subscribe = "app://live/{id}", True

        def read(self, id: int):
            return {"id": id}

    assert not (await call_tool(ShownTool, {"message": ""}, context={"user": ""})).is_error
    assert (await read_resource(Live, {"id": 3})).structured_content == {"id": 3}


@both_eras
async def test_a_client_acts_as_a_user_with_scopes_and_no_login(mode):
    app = mcp_app(primitives=[WhoTool], auth=plain_auth(), app={"path": "/api"})
    async with (
        mcp_client(app, user="ada", scopes=["me"], mode=mode) as ada,
        mcp_client(app, user="bob", mode=mode) as bob,
    ):
        assert (await ada.call_tool("who")).text == "ada ['me']"
        assert (await bob.call_tool("who")).status == 403
        assert [tool.name for tool in (await bob.list_tools()).tools] == ["who"]


async def test_a_stranger_is_refused_as_over_http():
    with pytest.raises(MCPError, match="access token is required"):
        async with mcp_client(mcp_app(auth=plain_auth())):
            pass


async def test_a_client_reaches_a_controllers_own_endpoint():
    class Accounts(Controller):
        path = "/accounts/{account_id:int}"
        opt = mcp_options(endpoint=True)

        @get("/")
        async def show(self, account_id: FromPath[int]) -> int:
            return account_id

    async with mcp_client(mcp_app(Accounts), path="/accounts/7/mcp") as client:
        assert (await client.call_tool("show")).text == "7"


async def test_overlapping_clients_share_one_lifespan():
    events = []

    @asynccontextmanager
    async def lifespan(app):
        events.append("start")
        yield
        events.append("stop")

    app = mcp_app(app={"lifespan": [lifespan]})
    all_in = asyncio.Barrier(3)

    async def visit():
        async with mcp_client(app):
            await all_in.wait()

    await asyncio.gather(visit(), visit(), visit())
    async with mcp_client(app), mcp_client(app, lifespan=False):
        assert events == ["start", "stop", "start"]


async def test_a_failed_assertion_or_start_comes_out_as_itself():
    with pytest.raises(AssertionError, match="mine"):
        async with mcp_client(mcp_app()):
            raise AssertionError("mine")
    with pytest.raises(ZeroDivisionError):
        async with mcp_client(mcp_app(app={"on_startup": [explode]})):
            pass


@both_eras
async def test_progress_and_questions_reach_the_client(mode):
    heard = []

    class AskTool(Tool):
        async def call(self) -> bool:
            agreed = await self.ctx.confirm("Sure?")
            await self.ctx.progress(1, 2)
            return agreed

    async def answer(context, params):
        return ElicitResult(action="accept", content={"confirm": True})

    async def hear(progress, total, message):
        heard.append((progress, total))

    app = mcp_app(primitives=[AskTool])
    async with mcp_client(app, mode=mode, elicitation_callback=answer) as client:
        assert (await client.call_tool("ask", progress_callback=hear)).text == "true"
    assert heard == [(1, 2)]


@both_eras
async def test_a_call_that_the_client_gives_up_is_cancelled(mode):
    started, stopped = asyncio.Event(), asyncio.Event()

    class WaitTool(Tool):
        async def call(self) -> None:
            started.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

    async with mcp_client(mcp_app(primitives=[WaitTool]), mode=mode) as client:
        call = asyncio.create_task(client.call_tool("wait"))
        await started.wait()
        call.cancel()
        await asyncio.wait_for(stopped.wait(), 10)
        assert (await client.list_tools()).tools
