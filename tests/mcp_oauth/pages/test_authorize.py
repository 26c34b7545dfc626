import pytest

from mcp_oauth import ProtectedResource
from tests.mcp_oauth.parties import LOOPBACK, PASSWORD, WEB, answer_of, claims_of
from tests.mcp_oauth.server import API, MCP


async def test_a_bad_client_or_redirect_never_redirects(server, app):
    await server.browser.sign_in()
    for change in [
        {"client_id": "unknown"},
        {"client_id": None},
        {"client_id": "é" * 600},
        {"client_id": [app.id, app.id]},
        {"redirect_uri": WEB},
        {"redirect_uri": f"{LOOPBACK}/more"},
        {"redirect_uri": "http://127.0.0.1:99999/callback"},
        {"redirect_uri": [LOOPBACK, WEB]},
        {"redirect_uri": WEB, "response_type": "token"},
        {"state": "a\r\nset-cookie: b"},
    ]:
        page = await app.ask(**change)
        assert (page.status_code, page.headers.get("location")) == (400, None), change


@pytest.mark.parametrize("method", ["none", "client_secret_post"])
async def test_a_bad_request_goes_back_with_its_error_its_state_and_our_name(server, method):
    app = await server.register(token_endpoint_auth_method=method)
    challenge = app.request()["code_challenge"]
    for change, error in [
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": 'code id_token é"'}, "unsupported_response_type"),
        ({"response_type": None}, "invalid_request"),
        ({"response_mode": "fragment"}, "invalid_request"),
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": challenge[:-1]}, "invalid_request"),
        ({"code_challenge": challenge + "A"}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"scope": "admin"}, "invalid_scope"),
    ]:
        answer = answer_of(await app.ask(**change))
        assert answer.pop("error_description")
        assert answer == {"error": error, "state": "the state", "iss": server.url}, change


async def test_an_error_sends_nobody_to_a_self_registered_site_before_they_sign_in(server):
    app = await server.register(WEB)
    response = await server.browser.get("/oauth/authorize", params=app.request(scope="admin"))
    assert response.headers["location"].startswith("/oauth/login?")
    assert answer_of(await app.ask(scope="admin"))["error"] == "invalid_scope"


async def test_anything_but_allow_is_a_refusal_with_state_and_iss(server):
    app = await server.register(f"{WEB}?tenant=a%20b")
    for decision in ("deny", None, "ALLOW"):
        response = await app.authorize(decision=decision, state="é &=#")
        assert response.headers["location"].startswith(f"{WEB}?tenant=a%20b&")
        answer = answer_of(response)
        assert "code" not in answer
        assert answer.items() >= {"error": "access_denied", "state": "é &=#"}.items()
        assert answer["iss"] == server.url


async def test_a_link_cannot_answer_for_the_user(app):
    assert (await app.ask(decision="allow")).status_code == 200


async def test_the_token_has_the_scopes_and_the_configured_resource_that_were_meant(app):
    endpoint = "https://shop.example/stores/3/mcp"
    for asked, audience, scope in [
        ({}, MCP, "read"),
        ({"scope": "", "resource": ""}, MCP, "read"),
        ({"scope": "offline_access"}, MCP, "read"),
        ({"scope": "write offline_access openid write"}, MCP, "write"),
        ({"resource": "HTTPS://Shop.Example:443/%6dcp/"}, MCP, "read"),
        ({"resource": f"{API}/", "scope": "admin write"}, API, "admin"),
        ({"resource": "https://SHOP.example/stores/3/mcp/", "scope": "write"}, endpoint, "write"),
    ]:
        claims = claims_of((await app.connect(**asked))["access_token"])
        assert (claims["aud"], claims["scope"]) == (audience, scope), asked


async def test_consent_shows_who_asks_for_what_and_where_the_code_goes(server):
    app = await server.register(WEB, client_name="<script>alert(1)</script> %(x)s {{ 7*7 }}")
    page = (await app.ask(scope="read write", state='"><script>')).text
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; %(x)s {{ 7*7 }}" in page
    for text in ("nobody has verified it", "Place and cancel orders", MCP, ">app.example<"):
        assert text in page
    assert "program on this device" not in page
    assert "program on this device" in (await (await server.register()).ask()).text


async def test_a_user_grants_only_the_scopes_that_they_are_allowed(server, app):
    await server.oauth.users.set_scopes(server.ada.id, ["read"])
    assert "Your account cannot grant" in (await app.ask(scope="read write")).text
    assert (await app.connect(scope="read write"))["scope"] == "read"
    assert 'value="allow"' not in (await app.ask(scope="write")).text
    assert answer_of(await app.authorize(scope="write"))["error"] == "access_denied"


async def test_a_resource_may_have_no_scopes(start):
    server = await start(resources=[ProtectedResource(url=MCP, name="Shop")])
    app = await server.register()
    assert await server.is_active((await app.refresh(await app.connect())).json())


async def test_consent_is_remembered_for_just_what_was_agreed(server):
    app = await server.register(WEB, redirect_uris=[WEB, f"{WEB}2"])
    await app.code()
    assert (await app.ask()).status_code == 200  # a code that was never redeemed connects nothing
    await app.connect()
    assert "code" in answer_of(await app.ask())
    for change in [
        {"scope": "read write"},
        {"resource": API, "scope": "read"},
        {"redirect_uri": f"{WEB}2"},
        {"prompt": "consent"},
    ]:
        assert (await app.ask(**change)).status_code == 200, change

    await server.oauth.users.add("bob", PASSWORD)
    bobs = server.new_browser()
    await bobs.sign_in("bob")
    assert (await app.ask(bobs)).status_code == 200

    await server.browser.submit(await server.browser.open("/oauth/account"), "account")
    assert (await app.ask()).status_code == 200


async def test_consent_is_never_skipped_for_a_public_client_on_the_users_device(server):
    for uri in (LOOPBACK, "cursor://app/back", "https://localhost:8443/back"):
        app = await server.register(uri)
        await app.connect()
        assert (await app.ask()).status_code == 200, uri


async def test_a_user_can_switch_account_and_come_back_to_the_request(server, app):
    bob = await server.oauth.users.add("bob", PASSWORD)
    login = await server.browser.submit(await app.ask(), "logout")
    consent = await server.browser.submit(login, username="bob", password=PASSWORD)
    code = answer_of(await server.browser.submit(consent, decision="allow"))["code"]
    assert claims_of((await app.redeem(code)).json()["access_token"])["sub"] == bob.id
