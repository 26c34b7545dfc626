import time
from urllib.parse import parse_qsl

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwk, jwt
from litestar import Litestar, Request, Response, get, post

from app_kit.litestar_logging import ProcessLogging
from mcp_oauth import Admission, OpenIDProvider
from tests.mcp_oauth.parties import PASSWORD, answer_of, claims_of, form_of
from tests.support.servers import free_port, serve

GRACE = {"sub": "g-1", "email": "grace@corp.example", "email_verified": True}
RULES = [
    Admission(email="@corp.example", scopes=["read"]),
    Admission(email="Guest@other.example", scopes=["read"]),
    Admission(claims={"groups": "staff", "active": True}),
]


class Provider:
    """An OpenID provider that vouches for whatever a test tells it to."""

    def __init__(self, url):
        self.url = url
        self.key = self.signing_key = jwk.ECKey.generate_key("P-256", {"kid": "k"})
        self.asked, self.claims, self.userinfo = {}, {}, {}

    def config(self, id="corp", admit=RULES):
        return OpenIDProvider(
            id=id, name="Corp", issuer=self.url, client_id="us", client_secret="s", admit=admit
        )

    def app(self):
        @get("/.well-known/openid-configuration")
        async def metadata() -> dict:
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            return {name: f"{self.url}/{name}" for name in names} | {
                "issuer": self.url,
                "id_token_signing_alg_values_supported": ["ES256"],
                "token_endpoint_auth_methods_supported": ["client_secret_post"],
            }

        @get("/jwks_uri")
        async def keys() -> dict:
            return {"keys": [self.key.as_dict(private=False)]}

        @get("/userinfo_endpoint")
        async def userinfo() -> dict:
            return {"sub": self.claims["sub"], **self.userinfo}

        @post("/token_endpoint")
        async def token(request: Request) -> Response:
            form = dict(parse_qsl((await request.body()).decode()))
            proof = create_s256_code_challenge(form["code_verifier"]), form["client_secret"]
            if proof != (self.asked["code_challenge"], "s"):
                return Response({"error": "invalid_grant"}, status_code=400)
            now = int(time.time())
            claims = {"iss": self.url, "aud": "us", "iat": now, "exp": now + 60}
            claims |= {"nonce": self.asked["nonce"], **self.claims}
            id_token = jwt.encode({"alg": "ES256", "kid": "k"}, claims, self.signing_key)
            reply = {"access_token": "a", "token_type": "Bearer", "id_token": id_token}
            return Response(reply, status_code=200)

        return Litestar([metadata, keys, userinfo, token], logging_config=ProcessLogging())

    async def begin(self, browser, page=None, id="corp"):
        page = page or await browser.open("/oauth/login")
        self.asked = answer_of(await browser.submit(page, f"login/{id}"))

    async def finish(self, browser, claims, **changes):
        self.claims = claims
        query = {"code": "c", "state": self.asked["state"], "iss": self.url} | changes
        return await browser.open(self.asked["redirect_uri"], params=query)

    async def sign_in(self, browser, claims, id="corp"):
        await self.begin(browser, id=id)
        return await self.finish(browser, claims)


@pytest.fixture
async def provider():
    port = free_port()
    provider = Provider(f"http://127.0.0.1:{port}")
    async with serve(provider.app(), port):
        yield provider


@pytest.fixture
async def server(start, provider):
    return await start(providers=[provider.config()])


async def test_a_providers_user_signs_in_and_returns_to_consent(server, app, provider):
    browser = server.browser
    login = await browser.open("/oauth/authorize", params=app.request(scope="read write"))
    await provider.begin(browser, login)
    provider.userinfo = GRACE
    consent = await provider.finish(browser, {"sub": "g-1"})
    code = answer_of(await browser.submit(consent, decision="allow"))["code"]
    claims = claims_of((await app.redeem(code)).json()["access_token"])
    assert (claims["name"], claims["scope"]) == ("grace@corp.example", "read")
    assert (await browser.open("/oauth/password")).status_code == 404


async def test_only_whom_a_rule_admits_gets_in(server, provider):
    for claims, userinfo, admitted in [
        (GRACE | {"email": "GRACE@Corp.Example"}, {}, True),
        (GRACE | {"email": "guest@other.example"}, {}, True),
        ({"sub": "s", "groups": ["a", "staff"]}, {"active": True}, True),
        (GRACE | {"email_verified": False}, {}, False),
        (GRACE | {"email_verified": "false"}, {}, False),
        (GRACE | {"email": "grace@evilcorp.example"}, {}, False),
        (GRACE | {"email": "grace@corp.example@other.example"}, {}, False),
        (GRACE | {"email": "host@other.example"}, {}, False),
        ({"sub": "s", "email": GRACE["email"]}, {"email_verified": True}, False),
        ({"sub": "s", "groups": "staffers", "active": True}, {}, False),
        ({"sub": "s", "groups": ["staff"], "active": 1}, {}, False),
    ]:
        provider.userinfo = userinfo
        page = await provider.sign_in(server.new_browser(), claims)
        assert page.status_code == (200 if admitted else 403), claims


async def test_with_no_rule_nobody_gets_in_and_passwords_can_be_off(start, provider):
    server = await start(providers=[provider.config(admit=[])], password_login=False)
    assert (await provider.sign_in(server.browser, GRACE)).status_code == 403
    login = await server.browser.open("/oauth/login")
    assert 'type="password"' not in login.text
    form = form_of(login)[1] | {"username": "ada", "password": PASSWORD}
    assert (await server.browser.post("/oauth/login", data=form)).status_code == 400


async def test_an_account_is_keyed_by_issuer_and_subject_and_never_by_name(start, provider):
    port = free_port()
    second = Provider(f"http://127.0.0.1:{port}")
    everyone = [Admission(everyone=True)]
    server = await start(providers=[provider.config(), second.config("other", everyone)])
    app = await server.register()

    async def subject(provider, claims, id="corp"):
        browser = server.new_browser()
        await provider.sign_in(browser, claims, id)
        return claims_of((await app.connect(browser))["access_token"])["sub"]

    async with serve(second.app(), port):
        grace = await subject(provider, GRACE)
        assert await subject(provider, GRACE | {"email": "renamed@corp.example"}) == grace
        others = {
            await subject(provider, GRACE | {"sub": "g-2"}),
            await subject(second, GRACE, "other"),
            await subject(second, {"sub": server.ada.id, "preferred_username": "ada"}, "other"),
        }
    assert len(others - {grace, server.ada.id}) == 3


async def test_an_id_token_that_is_not_for_this_very_sign_in_is_refused(server, provider, events):
    for change in [
        {"iss": "https://other.example"},
        {"aud": "them"},
        {"nonce": "other"},
        {"exp": 1},
        {"sub": ""},
        {"sub": "\x00"},
    ]:
        assert (await provider.sign_in(server.browser, GRACE | change)).status_code == 502, change
    await provider.begin(server.browser)
    mixed_up = await provider.finish(server.browser, GRACE, iss="https://other.example")
    provider.userinfo = GRACE | {"sub": "someone else"}
    swapped = await provider.sign_in(server.browser, {"sub": "s"})
    provider.userinfo, provider.signing_key = {}, jwk.ECKey.generate_key("P-256")
    forged = await provider.sign_in(server.browser, GRACE)
    assert [page.status_code for page in (mixed_up, swapped, forged)] == [502] * 3
    assert len(events("provider_failed")) == 9 and not events("signed_in")


async def test_a_callback_works_once_in_time_and_in_the_browser_that_began(server, provider, wait):
    await provider.begin(server.browser)
    assert (await provider.finish(server.new_browser(), GRACE)).status_code == 400
    cancelled = await provider.finish(server.browser, GRACE, error="access_denied")
    assert "The sign-in was cancelled." in cancelled.text
    assert (await provider.finish(server.browser, GRACE)).status_code == 400
    await provider.begin(server.browser)
    wait(901)
    assert (await provider.finish(server.browser, GRACE)).status_code == 400


async def test_access_ends_with_the_rule_the_provider_or_the_account(start, server, app, provider):
    await provider.sign_in(server.browser, GRACE)
    tokens = await app.connect()
    assert not await (await start(issuer=server.url)).is_active(tokens)

    await provider.sign_in(server.new_browser(), GRACE | {"email": "grace@left.example"})
    assert not await server.is_active(tokens)

    await server.oauth.users.disable(claims_of(tokens["access_token"])["sub"])
    assert (await provider.sign_in(server.browser, GRACE)).status_code == 403


async def test_a_provider_that_is_down_gives_a_page_and_passwords_still_work(start):
    server = await start(providers=[Provider(f"http://127.0.0.1:{free_port()}").config()])
    page = await server.browser.submit(await server.browser.open("/oauth/login"), "login/corp")
    assert page.status_code == 502 and "did not complete" in page.text
    assert (await server.browser.sign_in()).status_code == 200
