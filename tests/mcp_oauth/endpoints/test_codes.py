import asyncio

import pytest
from joserfc import jwk, jwt
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from tests.mcp_oauth.parties import App, answer_of, refusal
from tests.mcp_oauth.server import API, MCP


async def test_a_code_gives_a_jwt_that_the_published_keys_verify(server, app):
    answer = answer_of(await app.authorize(resource=MCP, scope="read write"))
    assert (answer["state"], answer["iss"]) == ("the state", server.url)

    response = await app.redeem(answer["code"], resource=MCP)

    assert response.headers["cache-control"] == "no-store"
    reply = response.json()
    assert (reply["token_type"], reply["expires_in"], reply["scope"]) == (
        "Bearer",
        600,
        "read write",
    )
    keys = jwk.KeySet.import_key_set((await server.http.get("/oauth/jwks")).json())
    token = jwt.decode(reply["access_token"], keys, algorithms=["ES256"])
    assert token.header["typ"] == "at+jwt"
    assert token.claims.pop("jti")
    assert token.claims.pop("exp") - token.claims.pop("iat") == 600
    assert token.claims == {
        "iss": server.url,
        "sub": server.ada.id,
        "aud": MCP,
        "client_id": app.id,
        "scope": "read write",
        "name": "ada",
        "preferred_username": "ada",
    }


async def test_a_code_expires(app, wait):
    code = await app.code()
    wait(61)
    assert refusal(await app.redeem(code)) == (400, "invalid_grant")


async def test_a_request_that_does_not_match_its_code_fails_and_consumes_nothing(server, app):
    code, other = await app.code(), await server.register()
    for change, error in [
        ({"client_id": other.id}, "invalid_grant"),
        ({"redirect_uri": "http://127.0.0.1:7778/callback"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"resource": API}, "invalid_target"),
        ({"resource": "https://shop.example/stores/1/mcp"}, "invalid_target"),
        ({"code_verifier": other.verifier}, "invalid_grant"),
        ({"code_verifier": app.request()["code_challenge"]}, "invalid_grant"),
        ({"code_verifier": app.verifier + "\n"}, "invalid_request"),
        ({"code_verifier": None}, "invalid_request"),
    ]:
        assert refusal(await app.redeem(code, **change)) == (400, error), change
    assert (await app.redeem(code)).status_code == 200


async def test_a_confidential_client_needs_its_verifier_too(server):
    app = await server.register(token_endpoint_auth_method="client_secret_post")
    response = await app.redeem(await app.code(), code_verifier=None)
    assert refusal(response) == (400, "invalid_request")


@pytest.mark.parametrize("delay", [0, 300])
async def test_a_replay_revokes_all_that_the_code_gave(server, app, wait, events, delay):
    code = await app.code()
    first = (await app.redeem(code)).json()
    second = (await app.refresh(first)).json()
    wait(delay)

    assert refusal(await app.redeem(code)) == (400, "invalid_grant")

    assert not await server.is_active(first)
    assert not await server.is_active(second)
    assert refusal(await app.refresh(second)) == (400, "invalid_grant")
    assert [line["reason"] for line in events("grant_revoked")] == ["code replayed"]


async def test_someone_who_only_saw_the_code_cannot_revoke_with_it(server, app):
    code, other = await app.code(), await server.register()
    tokens = (await app.redeem(code)).json()

    assert refusal(await other.redeem(code, code_verifier=app.verifier)) == (400, "invalid_grant")
    assert refusal(await App(server, app.id).redeem(code)) == (400, "invalid_grant")

    assert await server.is_active(tokens)


async def test_fifty_racing_redemptions_on_two_workers_have_one_winner(start, server, app):
    twin = App(await start(issuer=server.url), app.id)
    twin.verifier = app.verifier
    code = await app.code()

    responses = await asyncio.gather(*(each.redeem(code) for each in [app, twin] * 25))

    assert sorted(map(refusal, responses)) == [(200, None), *[(400, "invalid_grant")] * 49]


async def test_a_storage_failure_spends_neither_a_code_nor_a_refresh_token(server, app, wait):
    failures = []

    @event.listens_for(server.database.write_engine.sync_engine, "before_cursor_execute")
    def fail(connection, cursor, statement, *_):
        if failures and statement.startswith("INSERT INTO oauth_tokens"):
            raise failures.pop()

    code = await app.code()
    failures.append(OperationalError("", None, OSError("the disk is full")))
    assert refusal(await app.redeem(code)) == (503, "temporarily_unavailable")
    tokens = (await app.redeem(code)).json()

    failures.append(OperationalError("", None, OSError("the disk is full")))
    assert refusal(await app.refresh(tokens)) == (503, "temporarily_unavailable")
    wait(120)
    assert (await app.refresh(tokens)).status_code == 200


async def test_a_code_fails_once_its_user_is_disabled_or_loses_a_scope(server, app):
    wide, narrow = await app.code(scope="write"), await app.code(scope="read")
    await server.oauth.users.set_scopes(server.ada.id, ["read"])
    assert refusal(await app.redeem(wide)) == (400, "invalid_grant")
    await server.oauth.users.disable(server.ada.id)
    assert refusal(await app.redeem(narrow)) == (400, "invalid_grant")


async def test_a_client_with_one_redirect_may_leave_it_out(app):
    code = await app.code(redirect_uri=None)
    assert (await app.redeem(code, redirect_uri=None)).status_code == 200


async def test_a_client_that_lists_only_the_code_grant_gets_no_refresh_token(server):
    app = await server.register(grant_types=["authorization_code"])
    tokens = await app.connect()
    assert "refresh_token" not in tokens
    assert tokens["expires_in"] == 600
