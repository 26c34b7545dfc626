import asyncio

from tests.mcp_oauth.parties import claims_of, refusal
from tests.mcp_oauth.server import API, MCP

INACTIVE = {"active": False}


async def test_introspection_says_what_the_token_says_until_it_expires(server, app, wait):
    token = (await app.connect())["access_token"]
    claims = claims_of(token)
    del claims["jti"]
    expected = {"active": True, "token_type": "Bearer", "username": "ada", **claims}
    assert await server.introspect(token) == expected
    wait(601)
    assert await server.introspect(token) == INACTIVE


async def test_nothing_but_an_access_token_is_active(server, app):
    tokens = await app.connect()
    for text in (tokens["refresh_token"], await app.code(), tokens["access_token"] + "A", "é"):
        assert await server.introspect(text) == INACTIVE


async def test_a_resource_server_sees_its_own_resource_and_the_endpoints_under_it(server, app):
    mcp_server = await server.operator_app(introspects=True, resources=(MCP,))
    for resource, active in [(MCP, True), ("https://shop.example/a/1/mcp", True), (API, False)]:
        token = (await app.connect(resource=resource))["access_token"]
        assert (await mcp_server.post("introspect", token=token)).json()["active"] is active


async def test_a_client_can_introspect_only_its_own_tokens_and_only_with_credentials(server, app):
    confidential = await server.register(token_endpoint_auth_method="client_secret_post")
    own, others = [(await each.connect())["access_token"] for each in (confidential, app)]
    assert (await confidential.post("introspect", token=own)).json()["active"]
    assert (await confidential.post("introspect", token=others)).json() == INACTIVE
    assert refusal(await app.post("introspect", token=others)) == (401, "invalid_client")
    anonymous = await server.http.post("/oauth/introspect", data={"token": others})
    assert refusal(anonymous) == (401, "invalid_client")


async def test_revoking_a_refresh_token_ends_the_grant_whatever_the_hint(server, app):
    tokens = await app.connect()
    response = await app.post("revoke", token=tokens["refresh_token"], token_type_hint="other")
    assert response.status_code == 200
    assert not await server.is_active(tokens)
    assert refusal(await app.refresh(tokens)) == (400, "invalid_grant")


async def test_revoking_an_access_token_leaves_the_grant(server, app):
    tokens = await app.connect()
    await app.post("revoke", token=tokens["access_token"])
    assert not await server.is_active(tokens)
    assert await server.is_active((await app.refresh(tokens)).json())


async def test_no_client_can_revoke_anothers_tokens(server, app):
    tokens = await app.connect()
    for other in (await server.register(), await server.operator_app(introspects=True)):
        for kind in ("access_token", "refresh_token"):
            assert refusal(await other.post("revoke", token=tokens[kind])) == (400, "invalid_grant")
    assert await server.is_active(tokens)


async def test_revoking_an_unknown_token_succeeds_and_none_is_an_error(app):
    assert (await app.post("revoke", token="unknown")).status_code == 200
    assert refusal(await app.post("revoke")) == (400, "invalid_request")


async def test_tokens_that_are_asked_about_at_once_each_get_their_own_answer(server):
    bob = await server.oauth.users.add("bob", "a long password")
    tokens = [await server.oauth.issue_token(name) for name in ["ada", "bob"] * 5]
    answers = await asyncio.gather(*map(server.introspect, [*tokens, "unknown"] * 2))
    assert [answer.get("sub") for answer in answers] == [*[server.ada.id, bob.id] * 5, None] * 2
