import asyncio
import json

import pytest

from mcp_oauth.clients.metadata import from_document
from tests.mcp_oauth.parties import WEB, App, claims_of, refusal

DAY = 86_400
URL = "https://claude.ai/oauth/claude-code-client-metadata"
DOCUMENT = {
    "client_id": URL,
    "client_name": "Claude Code",
    "redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback", "other://back"],
    "grant_types": ["authorization_code", "refresh_token", "client_credentials"],
    "token_endpoint_auth_method": "none",
}


@pytest.fixture
def app(server):
    server.web.publish(URL, DOCUMENT)
    return App(server, URL)


async def test_a_client_known_by_its_document_signs_in_on_any_loopback_port(server, app):
    page = await app.ask()
    assert "Claude Code" in page.text and "published by <strong>claude.ai</strong>" in page.text
    for app.redirect_uri in ("http://localhost:1234/callback", "http://127.0.0.1:4321/callback"):
        tokens = (await app.refresh(await app.connect())).json()
        assert claims_of(tokens["access_token"])["client_id"] == URL
    assert len(server.web.requests) == 1
    own = await app.post("token", grant_type="client_credentials")
    assert refusal(own) == (400, "unauthorized_client")


async def test_a_document_that_is_wrong_is_refused_with_its_cause_and_not_remembered(server, app):
    for document, cause in [
        (DOCUMENT | {"client_id": f"{URL}/"}, "must equal its URL"),
        (DOCUMENT | {"client_secret": "s"}, "no secret"),
        (DOCUMENT | {"token_endpoint_auth_method": "client_secret_post"}, "no secret"),
        (DOCUMENT | {"redirect_uris": []}, "redirect_uris"),
        (b"<html>", "JSON"),
    ]:
        server.web.publish(URL, document)
        page = await app.ask()
        assert page.status_code == 400 and cause in page.text
    server.web.publish(URL, DOCUMENT)
    assert await app.connect()


async def test_a_failed_fetch_has_its_own_error_which_tells_nothing_of_our_network(
    server, app, events
):
    server.web.addresses["claude.ai"] = ["10.0.0.1"]
    page = await app.ask()
    assert page.status_code == 503 and "could not be fetched" in page.text
    assert "public address" not in page.text
    assert "public address" in events("fetch_failed")[0]["reason"]
    assert not server.web.requests
    server.web.addresses.clear()
    assert await app.connect()


async def test_the_last_good_copy_serves_on_every_worker_for_a_week(start, server, app, wait):
    tokens = await app.connect()
    cut_off = App(await start(issuer=server.url), URL)
    wait(6 * DAY)
    tokens = (await cut_off.refresh(tokens)).json()
    assert await cut_off.connect()
    wait(2 * DAY)
    assert refusal(await cut_off.refresh(tokens)) == (503, "temporarily_unavailable")
    assert (await app.refresh(tokens)).status_code == 200


async def test_a_change_or_a_withdrawal_takes_effect_once_the_copy_is_stale(server, app, wait):
    tokens = await app.connect()
    server.web.publish(URL, DOCUMENT | {"redirect_uris": [WEB]})
    wait(301)
    assert "not safe to follow" in (await app.ask()).text
    server.web.publish(URL, b"", 404)
    wait(301)
    assert refusal(await app.refresh(tokens)) == (401, "invalid_client")


async def test_a_pinned_document_is_never_fetched(server, app, wait):
    details = from_document(URL, json.dumps(DOCUMENT).encode(), [])
    await server.oauth.clients.pin(URL, details)
    wait(400 * DAY)
    tokens = await app.connect()
    assert not server.web.requests
    await server.oauth.clients.unpin(URL)
    assert (await app.refresh(tokens)).status_code == 200
    assert len(server.web.requests) == 1


async def test_a_client_whose_copy_has_expired_is_met_again(app, wait):
    await app.ask()
    wait(2 * DAY)
    assert await app.connect()


async def test_many_people_can_meet_a_new_client_at_once(server, app):
    asking = (server.http.get("/oauth/authorize", params=app.request()) for _ in range(10))
    assert {response.status_code for response in await asyncio.gather(*asking)} == {303}


async def test_a_stranger_can_cause_only_so_many_fetches(start):
    server = await start(fetch_rate="2/minute")
    apps = [App(server, f"https://app.example/{n}") for n in range(3)]
    assert refusal(await apps[0].post("token")) == (401, "invalid_client")
    assert (await App(server, "https://app.example/").ask()).status_code == 400
    assert [(await app.ask()).status_code for app in apps] == [503, 503, 429]
    assert len(server.web.requests) == 2
