"""host.js, in Chromium, against the official host side."""

from contextlib import asynccontextmanager

import pytest
from playwright.async_api import Error, expect

from mcp_core import PublicError
from tests.support.card_host import chromium, show_card
from tests.support.wire import client_of

pytestmark = [pytest.mark.browser, pytest.mark.node]

HTML = """<!doctype html>
<script src="mcp:host.js"></script>
<link rel="stylesheet" href="card.css">
<p></p>
<script type="module" src="card.js"></script>
"""
CSS = """
html, body { height: 100%; margin: 0 }
p { margin: 0; height: 40px; color: var(--color-text-primary) }
p::after { content: "</style>" }
"""
SCRIPT = """
globalThis.markup = "<!--<script></script>";
host.on("result", (result) => {
  document.querySelector("p").textContent = result.structuredContent.greeting;
});
"""


async def refuse(self) -> str:
    raise PublicError("Out of stock")


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
def showing(browser, app_with, ui):
    for name, text in {"card.html": HTML, "card.css": CSS, "card.js": SCRIPT}.items():
        (ui / name).write_text(text)
    app = app_with(
        greet={"ui": "card.html"},
        press={"visibility": "card"},
        think={"visibility": "model"},
        fail={"call": refuse},
    )

    @asynccontextmanager
    async def show(**context):
        async with (
            client_of(app) as client,
            show_card(browser, client, "greet", {"name": "<b>Ada</b>"}, **context) as shown,
        ):
            await expect(shown.card.locator("p")).to_have_text("Hello, <b>Ada</b>")
            yield shown, shown.page.frames[1].evaluate

    return show


async def test_a_card_hears_its_input_and_result_even_if_it_listens_late(showing):
    async with showing() as (shown, in_card):
        assert await in_card("new Promise(r => host.on('input', r))") == {"name": "<b>Ada</b>"}
        await shown.page.evaluate("bridge.sendToolCancelled({ reason: 'Stopped' })")
        assert await in_card("new Promise(r => host.on('cancelled', r))") == {"reason": "Stopped"}
        assert await shown.page.evaluate("bridge.teardownResource({})") == {}
        assert shown.errors == []


async def test_inlined_files_keep_text_that_looks_like_their_closing_tag(showing):
    async with showing() as (_, in_card):
        assert await in_card("markup") == "<!--<script></script>"
        after = "getComputedStyle(document.querySelector('p'), '::after').content"
        assert await in_card(after) == '"</style>"'


async def test_a_card_calls_the_tools_that_it_may_and_hears_refusals(showing):
    async with showing() as (_, in_card):
        result = await in_card("host.callTool('press', { name: 'card' })")
        assert result["structuredContent"] == {"greeting": "Hello, card"}
        with pytest.raises(Error, match="Out of stock"):
            await in_card("host.callTool('fail')")
        with pytest.raises(Error, match="may not call think"):
            await in_card("host.callTool('think')")


async def test_a_card_follows_the_hosts_theme_and_language(showing):
    styles = {"variables": {"--color-text-primary": "light-dark(rgb(1, 1, 1), rgb(9, 9, 9))"}}
    async with showing(styles=styles, locale="fr-CA") as (shown, in_card):
        await expect(shown.card.locator("p")).to_have_css("color", "rgb(1, 1, 1)")
        await shown.page.evaluate("bridge.sendHostContextChange({ theme: 'dark' })")
        await expect(shown.card.locator("p")).to_have_css("color", "rgb(9, 9, 9)")
        await expect(shown.card.locator("html")).to_have_attribute("lang", "fr-CA")
        assert await in_card("host.context.locale") == "fr-CA"


async def test_the_frame_grows_and_shrinks_with_the_card(showing):
    async with showing() as (shown, in_card):
        for height in "40px", "500px", "60px":
            await in_card("height => document.querySelector('p').style.height = height", height)
            await expect(shown.page.locator("iframe")).to_have_css("height", height)


async def test_a_card_listens_only_to_its_host(showing):
    message = {
        "jsonrpc": "2.0",
        "method": "ui/notifications/tool-result",
        "params": {"structuredContent": {"greeting": "From elsewhere"}},
    }
    async with showing() as (shown, in_card):
        await in_card(
            "data => new Promise(r => { onmessage = () => r(); postMessage(data, '*') })", message
        )
        assert await shown.card.locator("p").text_content() == "Hello, <b>Ada</b>"
