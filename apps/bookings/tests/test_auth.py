import pytest

from app_kit.settings import SettingsError, new_secret
from bookings.app import create_app
from bookings.scopes import READ
from bookings.settings import AppSettings
from tests.mcp_core.auth.fakes import fake_issuer
from tests.support.wire import bearer, http_client, http_of, request

URL = "https://rooms.example"


def settings(**changes):
    return AppSettings(secret_key=new_secret(), public_url=URL, **changes)


async def list_tools(http, token):
    sent = request("tools/list", headers=bearer(token) | {"host": "rooms.example"})
    return (await http.post("/mcp", **sent)).status_code


async def test_a_token_is_good_for_one_audience(site):
    paths = ["/mcp", "/api/buildings/1/mcp", "/api/buildings/2/mcp", "/api"]
    async with http_client(base_url=site.url) as http:
        for audience in paths:
            token = site.token(audience)
            responses = [
                await http.post(p, **request("tools/list", headers=token)) for p in paths[:3]
            ]
            responses.append(await http.get("/api/rooms", headers=token))
            expected = [200 if path == audience else 401 for path in paths]
            assert [response.status_code for response in responses] == expected


async def test_a_stranger_is_sent_to_sign_in_and_asked_only_to_read(site):
    async with http_client(base_url=site.url) as http:
        for response in (
            await http.post("/mcp", **request("tools/list")),
            await http.get("/api/rooms"),
        ):
            assert response.status_code == 401
            assert f'scope="{READ}"' in response.headers["www-authenticate"]


async def test_the_jwts_of_any_issuer_are_accepted(tmp_path):
    async with fake_issuer() as issuer:
        given = {"auth_audiences": ("rooms",), "auth_token_types": ("JWT",), "data_dir": tmp_path}
        async with http_of(create_app(settings(auth_issuer=issuer.url, **given))) as http:
            token = issuer.token(header={"typ": "JWT"}, aud="rooms", scope=READ)
            assert await list_tools(http, token) == 200
            assert (await http.get("/api/rooms", headers=bearer(token))).status_code == 401


async def test_with_a_client_secret_the_issuer_is_asked(tmp_path):
    async with fake_issuer() as issuer:
        issuer.active["opaque"] = issuer.claims(aud=f"{URL}/mcp", scope=READ)
        given = {"auth_client_secret": new_secret(), "data_dir": tmp_path}
        async with http_of(create_app(settings(auth_issuer=issuer.url, **given))) as http:
            assert await list_tools(http, "opaque") == 200
            assert await list_tools(http, issuer.token(aud=f"{URL}/mcp", scope=READ)) == 401


def test_an_issuer_on_plain_http_is_refused():
    with pytest.raises(SettingsError, match="AUTH_ISSUER is on plain HTTP"):
        settings(auth_issuer="http://login.example")
