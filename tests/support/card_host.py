"""A host for cards: Chromium, the official `AppBridge`, and the official client behind it.

`AppBridge` enforces neither a tool's visibility nor a CSP, so this does both.
"""

import subprocess
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from playwright.async_api import FrameLocator, Page, async_playwright

from tests.support.services import ROOT, find

# What the specification gives a card that declares no `csp`.
DEFAULT_CSP = (
    "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; media-src 'self' data:; connect-src 'none'"
)
_CARD_URL = "http://sandbox.localhost/card"  # answered inside the browser


@dataclass
class Shown:
    page: Page
    card: FrameLocator
    errors: list = field(default_factory=list)
    """Uncaught exceptions and console errors, which include what the CSP blocked."""
    told_model: list = field(default_factory=list)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find("chromium"))
        yield browser
        await browser.close()


@asynccontextmanager
async def show_card(browser, client, name, arguments=None, *, width=720, **host_context):
    """Call a tool as the model would, and render its result in its card."""
    metas = {
        tool.name: (tool.meta or {}).get("ui", {}) for tool in (await client.list_tools()).tools
    }
    [content] = (await client.read_resource(metas[name]["resourceUri"])).contents
    assert content.mime_type == "text/html;profile=mcp-app"

    async def call(audience, params):
        if audience not in metas[params["name"]].get("visibility", ["model", "app"]):
            raise PermissionError(f"The {audience} may not call {params['name']}")
        result = await client.call_tool(params["name"], params.get("arguments"))
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    async def serve_card(route):
        headers = {"content-security-policy": DEFAULT_CSP}
        await route.fulfill(
            body=content.text, content_type="text/html;charset=utf-8", headers=headers
        )

    async with await browser.new_page(viewport={"width": width, "height": 800}) as page:
        shown = Shown(page, page.frame_locator("iframe"))
        page.on("pageerror", lambda error: shown.errors.append(error.message))
        page.on("console", lambda line: line.type == "error" and shown.errors.append(line.text))
        await page.route(_CARD_URL, serve_card)
        await page.expose_function("callServer", lambda params: call("app", params))
        await page.expose_function("tellModel", lambda params: shown.told_model.append(params))
        await page.add_script_tag(content=_bridge())
        await page.evaluate(
            "options => showCard(options)",
            {
                "url": _CARD_URL,
                "hostContext": {"theme": "light", "locale": "en-GB"} | host_context,
                "input": arguments or {},
                "result": await call("model", {"name": name, "arguments": arguments}),
            },
        )
        yield shown


@cache
def _bridge():
    return subprocess.run(
        [ROOT / "tests/node/node_modules/.bin/esbuild", "--bundle"],
        input=Path(__file__).with_suffix(".js").read_text(),
        cwd=ROOT / "tests/node",
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
