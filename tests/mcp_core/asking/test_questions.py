"""Asking, as the official client meets it in both eras."""

import asyncio
import itertools
from contextlib import asynccontextmanager

import pytest
from litestar import Response, post
from litestar.di import NamedDependency
from mcp import MCPError
from mcp_types import CreateMessageResult, ElicitResult, ListRootsResult, Root, TextContent
from msgspec import Struct

from mcp_core import DeclinedError, Prompt, RequestContext, Resource, Tool, mcp_options, rescue_from
from tests.support.servers import serve
from tests.support.wire import both_eras, client_of, connect, http_of, mcp_app

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")


class Name(Struct):
    name: str


class Greet(Tool):
    toolbox = "people"
    root = True

    async def call(self) -> str:
        return f"Hello, {(await self.ctx.elicit('Who?', Name)).name}"


class GreetInThread(Tool):
    def call(self) -> str:
        return f"Hello, {self.ctx.elicit('Who?', Name).answer().name}"


class GreetWithRescue(Greet):
    @rescue_from(Exception)
    def rescue(self, error):
        return "rescued"


class GreetGathering(Tool):
    async def call(self) -> str:
        [user] = await asyncio.gather(self.ctx.elicit("Who?", Name))
        return f"Hello, {user.name}"


class GreetCarelessly(Tool):
    async def call(self) -> str:
        try:
            return f"Hello, {(await self.ctx.elicit('Who?', Name)).name}"
        except Exception:
            return "caught"


class GreetInTaskGroup(Tool):
    async def call(self) -> str:
        async def ask():
            return await self.ctx.elicit("Who?", Name)

        async with asyncio.TaskGroup() as group:
            asked = group.create_task(ask())
        return f"Hello, {asked.result().name}"


class GreetAfterSpoiling(Tool):
    async def call(self, notes: dict[str, list[object]]) -> str:
        notes["seen"].append("again")
        user = await self.ctx.elicit("Who?", Name)
        return f"{user.name} {notes}"


class Greeting(Resource):
    uri = "app://greeting"

    async def read(self) -> str:
        return (await self.ctx.elicit("Who?", Name)).name


class Letter(Prompt):
    async def call(self) -> str:
        return (await self.ctx.elicit("Who?", Name)).name


class Persist(Tool):
    async def call(self) -> str:
        try:
            await self.ctx.elicit("Who?", Name)
        except DeclinedError as refusal:
            return refusal.action
        return "accept"


class Erase(Tool):
    async def call(self) -> str:
        return "erased" if await self.ctx.confirm("Erase it?") else "kept"


class EraseHastily(Tool):
    async def call(self) -> str:
        return "erased" if self.ctx.confirm("Erase it?") else "kept"


class Pay(Tool):
    async def call(self) -> str:
        await self.ctx.elicit("Pay here.", url="https://pay.example/7")
        return "opened"


class Everything(Tool):
    async def call(self) -> str:
        ctx = self.ctx
        user, poem, roots = await ctx.ask(ctx.elicit("Who?", Name), ctx.sample("Hi"), ctx.roots())
        return f"{user.name}, {poem}, {roots[0].uri}"


class Guests(Tool):
    async def call(self) -> str:
        return " ".join([(await self.ctx.elicit("Who?", Name)).name for _ in range(3)])


class Fidget(Tool):
    counter = itertools.count()

    async def call(self) -> str:
        return str(await self.ctx.confirm(f"Pay {next(self.counter)}?", key="pay"))


PRIMITIVES = [
    *(Greet, GreetInThread, GreetCarelessly, GreetInTaskGroup, GreetAfterSpoiling, Greeting),
    *(Letter, Persist, Erase, EraseHastily, Pay, Everything, Guests, Fidget),
    *(GreetWithRescue, GreetGathering),
]


class User:
    """Gives these answers in turn, and the last one from then on."""

    def __init__(self, *answers):
        self.answers = answers
        self.asked = []

    async def __call__(self, context, params):
        answer = self.answers[min(len(self.asked), len(self.answers) - 1)]
        self.asked.append(params)
        if isinstance(answer, str):
            return ElicitResult(action=answer)
        return ElicitResult(action="accept", content=answer)


@pytest.fixture(scope="module")
async def url():
    async with serve(mcp_app(primitives=PRIMITIVES)) as url:
        yield f"{url}/mcp"


@pytest.fixture(params=["auto", "legacy"])
def client_for(request, url):
    @asynccontextmanager
    async def client_for(user, **callbacks):
        async with connect(url, mode=request.param, elicitation_callback=user, **callbacks) as made:
            yield made

    return client_for


async def said(client, name, arguments=None):
    return (await client.call_tool(name, arguments)).content[0].text


async def test_an_answer_reaches_the_handler_however_it_asks(client_for, caplog):
    names = ["greet", "greet_in_thread", "greet_carelessly", "greet_in_task_group"]
    user = User({"name": "Ada"})
    async with client_for(user) as client:
        for name in (*names, "greet_with_rescue", "greet_gathering"):
            assert await said(client, name) == "Hello, Ada"
        assert await said(client, "call_tool", {"name": "greet"}) == "Hello, Ada"
        assert (await client.read_resource("app://greeting")).contents[0].text == "Ada"
        assert (await client.get_prompt("letter")).messages[0].content.text == "Ada"

    assert [params.message for params in user.asked] == ["Who?"] * 9
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_each_run_gets_the_arguments_as_they_were_sent(client_for):
    async with client_for(User({"name": "Ada"})) as client:
        text = await said(client, "greet_after_spoiling", {"notes": {"seen": []}})

    assert text == "Ada {'seen': ['again']}"


@pytest.mark.parametrize(("action", "word"), [("decline", "declined"), ("cancel", "dismissed")])
async def test_a_refusal_ends_the_call_unless_the_handler_catches_it(client_for, action, word):
    async with client_for(User(action)) as client:
        for name in ("greet", "pay"):
            result = await client.call_tool(name)
            assert result.is_error
            assert word in result.content[0].text
        assert await said(client, "persist") == action


async def test_only_a_plain_yes_confirms(client_for):
    refusals = ["decline", "cancel", "accept", {"confirm": False}, {"confirm": "no"}]
    async with client_for(User(*refusals, {"confirm": True})) as client:
        outcomes = [await said(client, "erase") for _ in range(6)]

    assert outcomes == ["kept"] * 5 + ["erased"]


async def test_a_question_that_was_not_awaited_is_never_taken_for_a_yes(client_for, caplog):
    async with client_for(User({"confirm": True})) as client:
        assert (await client.call_tool("erase_hastily")).is_error

    assert "Await it" in caplog.text


async def test_a_user_can_be_sent_to_a_url(client_for):
    user = User("accept")
    async with client_for(user) as client:
        assert await said(client, "pay") == "opened"

    assert (user.asked[0].mode, user.asked[0].url) == ("url", "https://pay.example/7")


async def test_the_user_the_model_and_the_roots_can_be_asked_at_once(client_for):
    async def model(context, params):
        text = TextContent(text=params.messages[0].content.text * 2)
        return CreateMessageResult(role="assistant", content=text, model="any")

    async def roots(context):
        return ListRootsResult(roots=[Root(uri="file:///src")])

    user = User({"name": "Ada"})
    async with client_for(user, sampling_callback=model, list_roots_callback=roots) as client:
        assert await said(client, "everything") == "Ada, HiHi, file:///src"


async def test_the_same_question_asked_again_takes_another_answer(client_for):
    async with client_for(User({"name": "Ada"}, {"name": "Bob"}, {"name": "Cy"})) as client:
        assert await said(client, "guests") == "Ada Bob Cy"


async def test_a_question_that_changes_at_every_run_fails_rather_than_loops(client_for):
    user = User({"confirm": True})
    async with client_for(user) as client:
        with pytest.raises(MCPError, match="must be the same"):
            await client.call_tool("fidget")

    assert len(user.asked) == 3


async def test_an_answer_that_does_not_fit_never_reaches_the_handler(client_for):
    async with client_for(User({"name": 7})) as client:
        with pytest.raises(MCPError, match=r"does not fit.*name") as raised:
            await client.call_tool("greet_carelessly")

    assert raised.value.code == -32602


async def test_a_client_that_cannot_be_asked_gets_the_specified_error(client_for):
    async with client_for(None) as client:
        with pytest.raises(MCPError) as raised:
            await client.call_tool("greet_carelessly")

    assert raised.value.code == -32021
    assert raised.value.data == {"requiredCapabilities": {"elicitation": {"form": {}}}}


def route_app(events):
    async def transaction():
        ending = "rolled back"
        try:
            yield None
            ending = "committed"
        finally:
            events.append(ending)

    @post("/", opt=mcp_options(), dependencies={"session": transaction})
    async def book(ctx: NamedDependency[RequestContext], session: NamedDependency[None]) -> str:
        events.append("wrote")
        return (await ctx.elicit("Who?", Name)).name

    def handle(request, error):
        events.append("handled")
        return Response("handled", status_code=getattr(error, "status_code", 500))

    return mcp_app(
        book,
        app={"exception_handlers": {Exception: handle}},
        on_error=lambda *_: events.append("crashed"),
    )


@both_eras
async def test_a_route_rolls_back_when_it_asks_and_nothing_sees_a_failure(mode):
    events = []
    user = User({"name": "Ada"})
    async with client_of(route_app(events), mode=mode, elicitation_callback=user) as client:
        assert await said(client, "book") == "Ada"

    assert events == ["wrote", "rolled back", "wrote", "committed"]


async def test_over_plain_http_a_question_is_a_client_error():
    events = []
    async with http_of(route_app(events)) as http:
        assert (await http.post("/")).status_code == 400

    assert "committed" not in events
