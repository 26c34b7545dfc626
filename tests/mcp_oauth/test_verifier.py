import asyncio
import subprocess
import sys

import pytest
from sqlalchemy import text

from mcp_oauth import verifier as verifier_module
from tests.mcp_oauth.server import API, MCP


async def issue_many(server, count):
    tokens = server.oauth.tokens
    await server.oauth.issue_token("ada")
    issuing = (tokens.issue("command-line", server.ada, MCP, (), 600) for _ in range(count))
    return [(await reply)["access_token"] for reply in issuing]


async def test_a_token_is_described_by_its_audience_user_and_expiry(server, app, wait):
    verify = server.oauth.verifier().verify_token
    tokens = await app.connect(resource=API, scope="admin")
    access = await verify(tokens["access_token"])
    assert (access.resource, access.subject, access.scopes) == (API, server.ada.id, ["admin"])
    assert (access.client_id, access.token) == (app.id, tokens["access_token"])
    assert (access.claims["name"], access.claims["iss"]) == ("ada", server.url)
    assert access.expires_at == access.claims["exp"]
    assert await verify(tokens["access_token"]) is access
    for other in (tokens["refresh_token"], tokens["access_token"][:-2], "", "\ud800.\x00.é"):
        assert await verify(other) is None
    wait(597)
    assert await verify(tokens["access_token"])
    wait(3)
    assert await verify(tokens["access_token"]) is None


async def test_a_revocation_or_a_disabled_user_is_felt_within_five_seconds(server, app, wait):
    verify = server.oauth.verifier().verify_token
    revoked, kept = await app.connect(), (await app.connect())["access_token"]
    assert await verify(revoked["access_token"]) and await verify(kept)
    await app.post("revoke", token=revoked["refresh_token"])
    wait(5)
    assert await verify(revoked["access_token"]) is None
    assert await verify(kept)
    await server.oauth.users.disable(server.ada.id)
    wait(5)
    assert await verify(kept) is None


async def test_a_database_failure_raises_and_is_not_remembered(server):
    verify, token = server.oauth.verifier().verify_token, await server.oauth.issue_token("ada")
    await server.oauth.store.write(text("ALTER TABLE oauth_tokens RENAME TO away"))
    results = await asyncio.gather(*(verify(token) for _ in range(3)), return_exceptions=True)
    assert {type(result) for result in results} == {ConnectionError}
    await server.oauth.store.write(text("ALTER TABLE away RENAME TO oauth_tokens"))
    assert await verify(token)


async def test_many_repeat_callers_cost_a_few_queries(server, statements, wait):
    verify, tokens = server.oauth.verifier().verify_token, await issue_many(server, 100)
    statements.clear()
    assert all(await asyncio.gather(*map(verify, tokens)))
    assert len(statements) == 2  # the first caller's, and one for all who waited behind it
    for _ in range(3):
        assert [(await verify(token)).token for token in tokens * 2] == tokens * 2
        wait(5)
    assert len(statements) == 4


async def test_a_caller_that_leaves_fails_no_other(server):
    verify, tokens = server.oauth.verifier().verify_token, await issue_many(server, 3)
    first, second, third = (asyncio.create_task(verify(token)) for token in tokens)
    await first
    second.cancel()
    assert (await third).token == tokens[2]
    with pytest.raises(asyncio.CancelledError):
        await second


async def test_the_cache_is_bounded(server, statements, monkeypatch):
    monkeypatch.setattr(verifier_module, "MAX_CACHED", 2)
    verify, tokens = server.oauth.verifier().verify_token, await issue_many(server, 3)
    statements.clear()
    for token in [*tokens, tokens[2], tokens[0]]:
        await verify(token)
    assert len(statements) == 4


def test_the_server_starts_without_the_sdk_or_alembic():
    check = "import sys, mcp_oauth.plugin; assert not {'mcp', 'alembic'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
