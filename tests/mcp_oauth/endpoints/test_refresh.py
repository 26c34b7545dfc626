import asyncio

from tests.mcp_oauth.parties import App, claims_of, refusal
from tests.mcp_oauth.server import API, MCP, SHOP_API

DAY = 86_400


async def test_a_refresh_rotates_and_inherits_the_resource_and_scope(server, app):
    first = await app.connect(resource=API, scope="read admin")
    response = await app.refresh(first)
    second = response.json()
    assert response.headers["cache-control"] == "no-store"
    assert second["refresh_token"] != first["refresh_token"]
    claims = claims_of(second["access_token"])
    assert (claims["aud"], claims["scope"], second["scope"]) == (API, "read admin", "read admin")
    assert await server.is_active(second)


async def test_two_processes_that_refresh_at_once_both_stay_signed_in(start, server, app, wait):
    twin = App(await start(issuer=server.url), app.id)
    shared = await app.connect()

    replies = await asyncio.gather(*(each.refresh(shared) for each in [app, twin] * 5))

    wait(3600)
    for reply in replies:
        assert await server.is_active((await app.refresh(reply.json())).json())


async def test_reuse_after_the_grace_revokes_the_grant(server, app, wait, events):
    first = await app.connect()
    second = (await app.refresh(first)).json()
    wait(50)
    assert (await app.refresh(first)).status_code == 200  # which does not extend the grace
    wait(11)

    assert refusal(await app.refresh(first)) == (400, "invalid_grant")

    assert refusal(await app.refresh(second)) == (400, "invalid_grant")
    assert not await server.is_active(second)
    assert [line["reason"] for line in events("grant_revoked")] == ["refresh token reused"]


async def test_another_client_can_neither_use_nor_revoke_with_a_refresh_token(server, app, wait):
    other, first = await server.register(), await app.connect()
    assert refusal(await other.refresh(first)) == (400, "invalid_grant")
    second = (await app.refresh(first)).json()
    wait(120)
    assert refusal(await other.refresh(first)) == (400, "invalid_grant")
    assert (await app.refresh(second)).status_code == 200


async def test_a_second_device_leaves_the_first_signed_in(server, app):
    laptop = await app.connect()
    phone = await app.connect(server.new_browser())
    await app.post("revoke", token=phone["refresh_token"])
    assert await server.is_active(laptop)
    assert (await app.refresh(laptop)).status_code == 200


async def test_narrowing_one_access_token_leaves_the_grant_whole(server, app):
    narrow = (await app.refresh(await app.connect(scope="read write"), scope="read")).json()
    assert (await server.introspect(narrow["access_token"]))["scope"] == "read"
    assert (await app.refresh(narrow, scope="offline_access")).json()["scope"] == "read write"


async def test_a_wider_scope_or_another_resource_fails_and_consumes_nothing(app, wait):
    tokens = await app.connect(scope="read")
    for change, error in [
        ({"scope": "read write"}, "invalid_scope"),
        ({"scope": "unheard-of"}, "invalid_scope"),
        ({"resource": API}, "invalid_target"),
        ({"resource": "https://elsewhere.example/mcp"}, "invalid_target"),
        ({"refresh_token": tokens["access_token"]}, "invalid_grant"),
    ]:
        assert refusal(await app.refresh(tokens, **change)) == (400, error), change
    wait(120)
    response = await app.refresh(tokens, scope="read offline_access", resource=f"{MCP}/")
    assert response.json()["scope"] == "read"


async def test_a_disabled_user_fails_and_enabling_revives_nothing(server, app):
    tokens = await app.connect()
    for change in (server.oauth.users.disable, server.oauth.users.enable):
        await change(server.ada.id)
        assert refusal(await app.refresh(tokens)) == (400, "invalid_grant")
        assert not await server.is_active(tokens)


async def test_a_scope_that_is_withdrawn_from_the_user_fails(server, app):
    tokens = await app.connect(scope="read write")
    await server.oauth.users.set_scopes(server.ada.id, ["read"])
    assert not await server.is_active(tokens)
    assert refusal(await app.refresh(tokens)) == (400, "invalid_grant")
    assert (await app.refresh(tokens, scope="read")).json()["scope"] == "read"


async def test_a_scope_or_a_resource_that_leaves_the_configuration_fails(start, server, app):
    on_mcp, on_api = await app.connect(), await app.connect(resource=API, scope="admin")
    smaller = type(SHOP_API)(url=API, name="API", scopes={"read": "Read"})
    later = await start(issuer=server.url, resources=[smaller])
    for tokens in (on_mcp, on_api):
        assert refusal(await App(later, app.id).refresh(tokens)) == (400, "invalid_grant")
        assert not await later.is_active(tokens)


async def test_a_refresh_token_expires_when_idle_and_a_grant_in_any_case(app, wait):
    idle, busy = await app.connect(), await app.connect()
    for _ in range(3):
        wait(29 * DAY)
        busy = (await app.refresh(busy)).json()
    assert refusal(await app.refresh(idle)) == (400, "invalid_grant")
    wait(3 * DAY - 100)
    last = (await app.refresh(busy)).json()
    assert last["expires_in"] <= 100
    wait(101)
    assert refusal(await app.refresh(last)) == (400, "invalid_grant")
