import asyncio

import pytest
from joserfc import jwk, jwt

from app_kit.database import Database
from app_kit.settings import SettingsError
from mcp_oauth import Authority, OAuthConfig
from mcp_oauth.migrations import migrations
from tests.mcp_oauth.parties import App, claims_of
from tests.mcp_oauth.server import SECRET_KEY, SHOP

NEW_SECRET = "a1b2c3d4e5f60718" * 4


def authority(database, *secret_keys):
    config = OAuthConfig(issuer="https://auth.example", secret_keys=secret_keys, resources=[SHOP])
    return Authority(config, database)


async def published(server):
    return (await server.http.get("/oauth/jwks")).json()


def verifies(jwks, token):
    return bool(jwt.decode(token, jwk.KeySet.import_key_set(jwks), ["ES256", "RS256"]))


async def test_workers_that_start_together_agree_on_one_key(database_url):
    database = Database(database_url)
    async with database.lifespan():
        await migrations.upgrade(database)
        workers = [authority(database, SECRET_KEY) for _ in range(8)]
        tokens = await asyncio.gather(*(worker.keys.sign({}) for worker in workers))
    assert len({claims_of(token, part=0)["kid"] for token in tokens}) == 1


async def test_a_new_key_is_published_before_it_signs_and_the_old_one_long_after(server, wait):
    await authority(server.database, SECRET_KEY).keys.rotate("RS256")
    wait(11)
    cached = await published(server)
    assert [key["alg"] for key in cached["keys"]] == ["RS256", "ES256"]
    assert not any("d" in key for key in cached["keys"])

    wait(800)
    old = await server.oauth.issue_token("ada", lifetime=86_400)
    wait(100)
    new = await server.oauth.issue_token("ada")
    assert [claims_of(token, part=0)["alg"] for token in (old, new)] == ["ES256", "RS256"]
    assert verifies(cached, new)

    wait(86_000)
    assert verifies(await published(server), old)
    wait(500)
    assert [key["alg"] for key in (await published(server))["keys"]] == ["RS256"]


async def test_rotating_at_once_ends_access_tokens_and_signs_nobody_out(server, app, wait):
    tokens, before = await app.connect(), await published(server)
    await authority(server.database, SECRET_KEY).keys.rotate(at_once=True)
    wait(11)
    after = await published(server)
    assert len(after["keys"]) == 1 and after != before
    assert not await server.is_active(tokens)
    assert verifies(after, (await app.refresh(tokens)).json()["access_token"])


async def test_the_secret_rotates_while_old_workers_still_run(start, server, app, wait):
    tokens, keys = await app.connect(), await published(server)
    idle = await start(issuer=server.url)  # has signed nothing when the secret changes
    await start(issuer=server.url, secret_keys=[NEW_SECRET, SECRET_KEY])
    wait(11)
    for worker in (server, idle):
        tokens = (await App(worker, app.id).refresh(tokens)).json()
        assert verifies(keys, tokens["access_token"])

    last = await start(issuer=server.url, secret_keys=[NEW_SECRET])
    last.browser.cookies = server.browser.cookies
    assert verifies(keys, (await App(last, app.id).refresh(tokens)).json()["access_token"])
    assert (await last.browser.open("/oauth/account")).url.path == "/oauth/account"


async def test_a_lost_secret_is_named_and_can_be_recovered_from(server):
    keys = authority(server.database, NEW_SECRET).keys
    for attempt in (keys.encrypt_anew, keys.rotate):
        with pytest.raises(SettingsError, match="PREVIOUS_SECRET_KEYS"):
            await attempt()
    await keys.rotate(at_once=True)
    assert await keys.sign({})
