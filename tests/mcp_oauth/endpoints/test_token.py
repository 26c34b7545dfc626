from base64 import b64encode

from tests.mcp_oauth.parties import PASSWORD, claims_of, refusal
from tests.mcp_oauth.server import API, INTROSPECTION, MCP

FORM = {"content-type": "application/x-www-form-urlencoded"}
OWN = {"grant_type": "client_credentials"}


async def test_there_is_no_password_or_other_unknown_grant(app):
    for grant in ["password", "implicit", "urn:ietf:params:oauth:grant-type:device_code", 'é"']:
        response = await app.post("token", grant_type=grant, username="ada", password=PASSWORD)
        assert refusal(response) == (400, "unsupported_grant_type")
        assert response.headers["cache-control"] == "no-store"
    assert refusal(await app.post("token")) == (400, "invalid_request")


async def test_a_secret_may_come_either_way_but_not_both(server):
    for method in ("client_secret_basic", "client_secret_post"):
        app = await server.register(token_endpoint_auth_method=method)
        tokens = await app.connect()  # posts its secret
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        for extra, expected in [
            ({}, (200, None)),
            ({"client_id": app.id}, (200, None)),
            ({"client_secret": app.secret}, (400, "invalid_request")),
            ({"client_assertion": "a.b.c"}, (400, "invalid_request")),
            ({"client_id": "another"}, (401, "invalid_client")),
        ]:
            basic = (app.id, app.secret)
            response = await server.http.post("/oauth/token", data=form | extra, auth=basic)
            assert refusal(response) == expected, extra


async def test_a_confidential_client_cannot_pass_as_public_or_with_a_wrong_secret(server, events):
    app = await server.register(token_endpoint_auth_method="client_secret_post")
    tokens = await app.connect()
    for secret in (None, "", "wrong", app.secret[:-1]):
        response = await app.refresh(tokens, client_secret=secret)
        assert refusal(response) == (401, "invalid_client")
        assert response.headers["www-authenticate"].startswith("Basic")
    assert [line["client"] for line in events("client_refused")] == [app.id] * 4


async def test_a_public_client_may_send_basic_with_an_empty_secret(server, app):
    form = {"grant_type": "refresh_token", "refresh_token": (await app.connect())["refresh_token"]}
    assert (await server.http.post("/oauth/token", data=form, auth=(app.id, ""))).is_success


async def test_malformed_basic_fails_cleanly(server):
    good = "Basic " + b64encode(":".join(INTROSPECTION).encode()).decode()
    encoded = [b"no colon", b":", b"\xff:\xfe", b"a%00b:c", b"%ff:%ff"]
    headers = [[f"Basic {b64encode(text).decode()}"] for text in encoded]
    for values in [*headers, ["Basic"], ["Basic !"], ["Basic abcde"], ["Bearer x"], [good, good]]:
        response = await server.http.post(
            "/oauth/token", data=OWN, headers=[("authorization", value) for value in values]
        )
        assert refusal(response) == (401, "invalid_client"), values


async def test_a_body_that_could_mean_two_things_is_refused(server, app):
    start = f"client_id={app.id}&grant_type=refresh_token&refresh_token=a"
    many = "".join(f"&p{n}=1" for n in range(100))
    for rest in ["&refresh_token=b", f"&client_id={app.id}", "&x=%ff", "&x=%00", many]:
        for endpoint in ("token", "revoke", "introspect"):
            response = await server.http.post(
                f"/oauth/{endpoint}", content=start + rest, headers=FORM
            )
            assert refusal(response) == (400, "invalid_request"), rest
    assert refusal(await server.http.post("/oauth/token", json=OWN)) == (400, "invalid_request")


async def test_credentials_in_the_query_are_ignored(server):
    robot = await server.operator_app(grant_types=("client_credentials",))
    query = {"client_id": robot.id, "client_secret": robot.secret}
    response = await server.http.post("/oauth/token", params=query, data=OWN)
    assert refusal(response) == (401, "invalid_client")


async def test_a_body_over_the_limit_is_refused_by_name_even_when_chunked(server):
    async def chunks():
        for _ in range(5):
            yield b"a" * 8192

    for path in ("token", "revoke", "introspect", "register", "login", "authorize"):
        for content in (b"a" * 32_769, chunks()):
            response = await server.http.post(f"/oauth/{path}", content=content, headers=FORM)
            assert response.status_code == 413
            setting = "OAUTH_MAX_METADATA_SIZE" if path == "register" else "OAUTH_MAX_FORM_SIZE"
            assert f"limit of 32768 bytes ({setting})" in response.text
    response = await server.http.get("/oauth/authorize", params={"state": "a" * 33_000})
    assert response.status_code == 414


async def test_an_operators_client_gets_a_token_for_itself_within_its_limits(server):
    robot = await server.operator_app(
        grant_types=("client_credentials",), scopes=("admin",), resources=(API,)
    )
    tokens = (await robot.post("token", **OWN)).json()
    claims = claims_of(tokens["access_token"])
    assert (claims["sub"], claims["aud"], claims["scope"]) == (robot.id, API, "admin")
    assert "refresh_token" not in tokens
    assert await server.is_active(tokens)
    assert refusal(await robot.post("token", **OWN, scope="read")) == (400, "invalid_scope")
    assert refusal(await robot.post("token", **OWN, resource=MCP)) == (400, "invalid_target")

    await server.oauth.clients.remove(robot.id)
    assert not await server.is_active(tokens)


async def test_no_other_client_gets_a_token_without_a_user(server):
    grants = ["authorization_code", "client_credentials"]
    for app in [
        await server.register(grant_types=grants),
        await server.register(grant_types=grants, token_endpoint_auth_method="client_secret_post"),
        await server.operator_app(introspects=True),
        await server.operator_app(grant_types=tuple(grants), token_endpoint_auth_method="none"),
    ]:
        assert refusal(await app.post("token", **OWN)) == (400, "unauthorized_client")
    response = await server.http.post("/oauth/token", data=OWN, auth=INTROSPECTION)
    assert refusal(response) == (400, "unauthorized_client")
