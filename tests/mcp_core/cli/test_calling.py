import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from tests.support.commands import BIN, clean_environment
from tests.support.wire import both_eras, request

APP = '''
    import os
    from litestar import Controller, Litestar, get
    from msgspec import Struct
    from mcp_core import *

    print("noise as the app loads", flush=True)
    os.system("echo noise from a child as the app loads")

    class Note(Struct):
        title: str
        tags: list[int] = []

    class SaveTool(Tool):
        """Save a note."""
        guards = [require_scopes("notes")]

        async def call(self, data: Note, times: int = 1) -> str:
            print("noise from a tool")
            await self.ctx.progress(1, 2, "half")
            return f"{self.ctx.user} {data} {times}"

    class AskTool(Tool):
        async def call(self) -> bool:
            os.system("echo noise from a child")
            agreed = await self.ctx.confirm("Sure?")
            notify("app://count")
            return agreed

    class Count(Resource):
        uri, subscribe, reads = "app://count", True, []

        async def read(self) -> str:
            self.reads.append(1)
            return str(len(self.reads))

    class HelloPrompt(Prompt):
        def call(self, name: str) -> str:
            return f"Hello {name}"

    class Rooms(Controller):
        opt = mcp_options()

        @get("/rooms")
        async def index(self) -> list[str]:
            return ["Attic"]

    plugin = MCPPlugin(
        name="shop",
        auth=None,
        primitives=[SaveTool, AskTool, Count, HelloPrompt],
        watchers=[self_published("app://count")],
    )
    app = Litestar([Rooms], plugins=[plugin], logging_config=None)
'''


@pytest.fixture
def shop(project):
    project.write({"app.py": APP})
    return project


def stdio_command(project):
    return [str(BIN / "litestar"), "--app", f"{project.package}.app:app", "mcp", "stdio"]


def test_list_gives_each_definition_and_its_size(shop):
    rows = {row["name"]: row for row in json.loads(shop.mcp("list", "--json").stdout)}
    save = rows["save"]
    assert save["bytes"] == len(json.dumps(save["definition"], separators=(",", ":")))
    assert (save["scopes"], save["listed"], rows["rooms_index"]["listed"]) == (
        ["notes"],
        True,
        False,
    )
    table = [line.split() for line in shop.mcp("list").stdout.splitlines()]
    assert ["tool", "save", str(save["bytes"]), "Save", "a", "note."] in table
    assert ["resource", "count", str(rows["count"]["bytes"]), "app://count"] in table


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["save", "data.title=a=b", "times=2"], "local Note(title='a=b', tags=[]) 2"),
        (
            ["save", "--user", "ada", "data.title=7", "data.tags=[1]"],
            "ada Note(title='7', tags=[1]) 1",
        ),
        (["save", 'data:={"title": "é"}'], "local Note(title='é', tags=[]) 1"),
        (["rooms_index"], '["Attic"]'),
        (["app://count"], "1"),
        (["hello", "name=Ada"], "Hello Ada"),
    ],
)
def test_call_prints_the_result_and_nothing_else(shop, arguments, printed):
    result = shop.mcp("call", *arguments)
    assert (result.exit_code, result.stdout) == (0, printed + "\n")


def test_call_can_print_the_whole_result_and_shows_progress(shop):
    result = shop.mcp("call", "save", "data.title=a", "--json")
    assert json.loads(result.stdout)["content"][0]["type"] == "text"
    assert "[1/2] half" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["sav"], "Did you mean 'save'?"),
        (["save"], "data: is required"),
        (["save", "--scope", "other"], "the scopes: notes"),
        (["save", "data"], "KEY=VALUE"),
        (["save", "data=1", "data.title=2"], "given twice"),
        (["save", "data:={"], "must be JSON"),
        (["save", "--path", "/other"], "Choose from /mcp"),
        (["app://none"], "Resource not found"),
    ],
)
def test_a_failed_call_says_why_and_fails(shop, arguments, said):
    result = shop.mcp("call", *arguments)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert said in result.stderr


def test_stdio_answers_discover_and_then_initialize_and_writes_only_protocol(shop):
    save = {"name": "save", "arguments": {"data": {"title": "é"}}}
    messages = [
        request("server/discover", id=1)["json"],
        request("initialize", {"protocolVersion": "2025-06-18"}, revision="", id=2)["json"],
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        request("tools/call", save, revision="", id=3)["json"],
        request("tools/call", {"name": "ask"}, id=4)["json"],
        request("subscriptions/listen", {"notifications": {}}, id=5)["json"],
    ]
    done = subprocess.run(
        [*stdio_command(shop), "--user", "ada"],
        input="\r\n".join(["not JSON", *map(json.dumps, messages), ""]),
        env=clean_environment(PYTHONUNBUFFERED=""),
        capture_output=True,
        text=True,
        check=True,
    )
    answers = {each.get("id"): each for each in map(json.loads, done.stdout.splitlines())}
    assert answers[1]["result"]["supportedVersions"] == ["2026-07-28"]
    assert answers[2]["result"]["protocolVersion"] == "2025-06-18"
    assert answers[3]["result"]["content"][0]["text"] == "ada Note(title='é', tags=[]) 1"
    assert answers[4]["error"]["code"] == -32021
    assert done.stderr.count("noise") == 4


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")
@both_eras
async def test_questions_and_subscriptions_work_over_stdio(shop, mode):
    changed = asyncio.Event()

    async def answer(context, params):
        return ElicitResult(action="accept", content={"confirm": True})

    async def hear(message):
        if getattr(message, "method", "") == "notifications/resources/updated":
            changed.set()

    command, *arguments = stdio_command(shop)
    server = StdioServerParameters(command=command, args=arguments, cwd=shop.root)
    async with Client(server, mode=mode, elicitation_callback=answer, message_handler=hear) as c:
        if mode == "legacy":
            await c.subscribe_resource("app://count")
            assert (await c.call_tool("ask")).content[0].text == "true"
            await asyncio.wait_for(changed.wait(), 20)
        else:
            async with c.listen(resource_subscriptions=["app://count"]) as events:
                assert (await c.call_tool("ask")).content[0].text == "true"
                assert (await asyncio.wait_for(anext(aiter(events)), 20)).uri == "app://count"


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "printed"), [(b"y\ny\n", "true\n"), (b"n\n", "false\n")])
def test_at_a_terminal_call_puts_a_tools_question_to_the_user(shop, typed, printed):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as stdin:
        keys.write(typed)
        command = [*stdio_command(shop)[:-1], "call", "ask"]
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=True)
    assert (done.stdout, "Sure?" in done.stderr) == (printed, True)
