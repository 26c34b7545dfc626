from urllib.parse import urlencode, urlsplit

import pytest
from litestar import Litestar, Request, get
from litestar.response import Redirect
from playwright.async_api import async_playwright, expect

from app_kit.litestar_logging import ProcessLogging
from tests.mcp_oauth.parties import PASSWORD
from tests.support.servers import serve
from tests.support.services import find

pytestmark = pytest.mark.browser


@pytest.fixture
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find("chromium"))
        yield browser
        await browser.close()


@pytest.fixture
async def client_site():
    """A client on another origin, whose callback redirects once more, as hosted clients do."""
    callbacks = []

    @get("/callback")
    async def callback(request: Request) -> Redirect:
        callbacks.append(dict(request.query_params))
        return Redirect(url.replace("127.0.0.1", "localhost"))

    @get("/", media_type="text/html")
    async def home() -> str:
        return "<h1>The client</h1>"

    async with serve(Litestar([callback, home], logging_config=ProcessLogging())) as url:
        yield url, callbacks


async def test_chromium_signs_in_consents_and_disconnects_with_no_script(
    server, chromium, client_site
):
    url, callbacks = client_site
    app = await server.register(f"{url}/callback", client_name="W" * 100)
    page = await chromium.new_page(
        java_script_enabled=False, viewport={"width": 320, "height": 640}
    )
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(urlsplit(request.url)))
    page.on("console", lambda message: complaints.append(message.text))

    await page.goto(f"{server.url}/oauth/authorize?{urlencode(app.request())}")
    await page.get_by_label("Username").fill("ada")
    await page.get_by_label("Password").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("See your orders")).to_be_visible(timeout=30_000)
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    assert {request.path for request in requests} == {"/oauth/authorize", "/oauth/login"}
    assert complaints == []

    await page.get_by_role("button", name="Allow").click()
    await expect(page.get_by_role("heading")).to_have_text("The client", timeout=30_000)
    tokens = (await app.redeem(callbacks[0]["code"])).json()
    assert await server.is_active(tokens)

    await page.goto(f"{server.url}/oauth/account")
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    await page.get_by_role("button", name="Disconnect").click()
    await expect(page.get_by_role("status")).to_have_text(
        "The app is disconnected.", timeout=30_000
    )
    assert not await server.is_active(tokens)


async def test_a_client_that_runs_in_a_page_can_call_but_cannot_frame(
    server, chromium, client_site
):
    tokens = await (app := await server.register()).connect()
    page = await chromium.new_page()
    await page.goto(client_site[0])
    statuses = await page.evaluate(
        """async ([issuer, client_id, refresh_token]) => {
            const found = await fetch(`${issuer}/.well-known/oauth-authorization-server`,
                {headers: {"MCP-Protocol-Version": "2026-07-28"}});
            const at = await found.json();
            const post = async (url, body, headers) =>
                (await fetch(url, {method: "POST", body, headers})).status;
            const basic = {authorization: `Basic ${btoa(`${client_id}:`)}`};
            return [
                await post(at.registration_endpoint, '{"redirect_uris": ["https://a.example/"]}',
                    {"content-type": "application/json"}),
                await post(at.token_endpoint,
                    new URLSearchParams({grant_type: "refresh_token", refresh_token}), basic),
                await post(at.revocation_endpoint,
                    new URLSearchParams({client_id, token: refresh_token})),
            ];
        }""",
        [server.url, app.id, tokens["refresh_token"]],
    )
    assert statuses == [201, 200, 200]

    async with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        await page.set_content(f'<iframe src="{server.url}/oauth/login"></iframe>')
