"""Lists: their pages, their languages, and the hooks that shape them for one caller."""

import asyncio

import pytest
from litestar import Controller, get
from mcp import MCPError
from mcp_types import methods

from mcp_core import DeclarationError, Prompt, Resource, Tool, mcp_options
from tests.support.wire import (
    MODERN,
    REVISIONS,
    bearer,
    both_eras,
    client_of,
    http_of,
    mcp_app,
    plain_auth,
    request,
)

FRENCH = {
    "Say who calls.": "Dit qui appelle.",
    "Keep it short.": "Soyez bref.",
    "Find rooms.": "Trouver des salles.",
    "List the rooms.": "Liste les salles.",
    "tools.bare.title": "Nu",
    "tools.bare.description": "Sans texte dans le code.",
    "tools.bare.arguments.size": "La taille.",
    "resources.note.title": "Note",
    "prompts.greet.arguments.who": "Qui saluer.",
    "prompts.greet.arguments.who.title": "Qui",
}


class WhoTool(Tool):
    """Say who calls."""

    async def call(self) -> str:
        await asyncio.sleep(0.01)
        return f"{self.context['user']} {self.ctx.locale} {self.ctx.token.subject}"


class BareTool(Tool):
    async def call(self, size: int) -> str:
        return "bare"


class NoteResource(Resource):
    uri = "notes://today"
    cache_ttl = 1.5

    async def read(self) -> str:
        return "A note"


class PageResource(Resource):
    uri = "notes://{day}"

    async def read(self, day: str) -> str:
        return f"The page of {day}"


class GreetPrompt(Prompt):
    async def call(self, who: str) -> str:
        return f"Greet {who}"


class RoomController(Controller):
    """Find rooms."""

    opt = mcp_options()

    @get("/rooms")
    async def index(self) -> list[str]:
        """List the rooms."""
        return []


PRIMITIVES = [WhoTool, BareTool, NoteResource, PageResource, GreetPrompt]


@pytest.fixture
def french(tmp_path):
    entries = (f'msgid "{key}"\nmsgstr "{text}"\n' for key, text in FRENCH.items())
    (tmp_path / "fr.po").write_text("\n".join(entries), encoding="utf-8")
    return {"primitives": PRIMITIVES, "locales": tmp_path, "instructions": "Keep it short."}


@pytest.mark.parametrize("revision", REVISIONS)
async def test_every_list_fits_the_sdks_types_for_its_revision(revision):
    async with http_of(mcp_app(RoomController, primitives=PRIMITIVES)) as http:
        for method in ("tools", "prompts", "resources", "resources/templates"):
            sent = request(f"{method}/list", revision=revision)
            result = (await http.post("/mcp", **sent)).json()["result"]
            methods.validate_server_result(f"{method}/list", revision, result)
            assert result.get("cacheScope") == ("private" if revision == MODERN else None)


@both_eras
async def test_pages_hold_each_tool_once_in_name_order(mode):
    tools = [type("T", (BareTool,), {"name": f"tool_{n}"}) for n in (4, 2, 0, 3, 1)]
    async with client_of(mcp_app(primitives=tools, page_size=2), mode=mode) as client:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor is not None:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        names = [[tool.name[-1] for tool in page.tools] for page in pages]
        assert names == [["0", "1"], ["2", "3"], ["4"]]
        for cursor in ("", "x", "-1", "5", "9" * 5000):
            with pytest.raises(MCPError, match="Invalid cursor"):
                await client.list_tools(cursor=cursor)


async def test_a_fixed_uri_wins_over_a_template_and_carries_its_own_cache_hint():
    async with client_of(mcp_app(primitives=PRIMITIVES)) as client:
        fixed = await client.read_resource("notes://today")
        other = await client.read_resource("notes://today%20too")
    assert (fixed.contents[0].text, fixed.ttl_ms, fixed.cache_scope) == ("A note", 1500, "private")
    assert (other.contents[0].text, other.ttl_ms) == ("The page of today too", 0)


@both_eras
async def test_every_text_is_served_in_the_negotiated_locale(french, mode):
    headers = {"accept-language": "fr-CA,fr;q=0.9,en;q=0.8"}
    async with client_of(mcp_app(RoomController, **french), headers=headers, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        [prompt] = (await client.list_prompts()).prompts
        [resource] = (await client.list_resources()).resources
        toolbox = (await client.call_tool("open_toolbox", {"name": "room"})).structured_content
        found = (await client.call_tool("search_tools", {"query": "salle"})).structured_content
        instructions = client.instructions
    assert tools["who"].description == "Dit qui appelle."
    assert (tools["bare"].title, tools["bare"].description) == ("Nu", "Sans texte dans le code.")
    assert tools["bare"].input_schema["properties"]["size"]["description"] == "La taille."
    assert tools["search_tools"].title == "Chercher des outils"
    assert (prompt.arguments[0].title, prompt.arguments[0].description) == ("Qui", "Qui saluer.")
    assert resource.title == "Note"
    assert toolbox["description"] == "Trouver des salles."
    assert [tool["description"] for tool in found["tools"]] == ["Liste les salles."]
    assert instructions.startswith("Soyez bref.\n\nLa plupart des outils")


async def test_a_missing_translation_omits_the_field_and_no_key_reaches_a_client(french):
    async with http_of(mcp_app(**french)) as http:
        await http.post("/mcp", **request("tools/list", headers={"accept-language": "fr"}))
        response = await http.post(
            "/mcp", **request("tools/list", headers={"accept-language": "de"})
        )
    bare, who = response.json()["result"]["tools"]
    assert bare.keys().isdisjoint({"title", "description"})
    assert "description" not in bare["inputSchema"]["properties"]["size"]
    assert who["description"] == "Say who calls."
    assert "tools." not in response.text


async def test_an_app_is_never_served_in_a_language_that_only_the_built_in_tools_have(tmp_path):
    for options in ({}, {"locales": tmp_path}):
        app = mcp_app(RoomController, **options)
        async with client_of(app, headers={"accept-language": "fr"}) as client:
            assert "List toolboxes" in [tool.title for tool in (await client.list_tools()).tools]


async def test_a_hook_can_choose_the_locale_and_the_instructions(french):
    async def instructions(ctx):
        return f"Hello {ctx.user}."

    options = french | {"instructions": instructions, "auth": plain_auth()}
    app = mcp_app(**options, locale=lambda ctx: "fr" if ctx.user == "ada" else None)
    async with client_of(app, headers=bearer("ada") | {"accept-language": "en"}) as client:
        assert client.instructions == "Hello ada."
        assert (await client.list_tools()).tools[1].description == "Dit qui appelle."


async def test_concurrent_calls_never_share_a_user_or_a_locale(french):
    async def context(ctx):
        await asyncio.sleep(0)
        return {"user": ctx.user}

    async def call(http, user, locale):
        headers = bearer(user) | {"accept-language": locale}
        response = await http.post(
            "/mcp", **request("tools/call", {"name": "who"}, headers=headers)
        )
        return response.json()["result"]["content"][0]["text"]

    callers = [(f"user{n}", ["en", "fr"][n % 2]) for n in range(40)]
    async with http_of(mcp_app(**french, auth=plain_auth(), context=context)) as http:
        texts = await asyncio.gather(*(call(http, *caller) for caller in callers))
    assert texts == [f"{user} {locale} {user}" for user, locale in callers]


async def test_what_is_invisible_to_a_caller_is_neither_listed_nor_reachable():
    async def visible_to(ctx, entry):
        return ctx.user == "ada"

    def app():
        return mcp_app(primitives=PRIMITIVES, auth=plain_auth(), visible_to=visible_to)

    async with client_of(app(), headers=bearer("ada")) as client:
        assert len((await client.list_tools()).tools) == 2
    async with client_of(app(), headers=bearer("bob")) as client:
        assert (await client.list_tools()).tools == []
        assert (await client.list_prompts()).prompts == []
        assert (await client.list_resources()).resources == []
        assert (await client.list_resource_templates()).resource_templates == []
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("bare", {"size": 1})
        with pytest.raises(MCPError, match="Unknown prompt"):
            await client.get_prompt("greet", {"who": "x"})
        with pytest.raises(MCPError, match="not found"):
            await client.read_resource("notes://today")


def test_a_missing_locales_folder_stops_start_up(tmp_path):
    app = mcp_app(locales=tmp_path / "nowhere")
    with pytest.raises(DeclarationError, match="nowhere"):
        app.plugins.get("MCPPlugin").servers(app)
