from tests.mcp_oauth.parties import LOOPBACK, WEB, App, refusal

DAY = 86_400
CURSOR = "cursor://anysphere.cursor-retrieval/oauth/callback"
CLAUDE = "https://claude.ai/api/mcp/auth_callback"
CHATGPT = "https://chatgpt.com/connector_platform_oauth_redirect"
VS_CODE = ["http://127.0.0.1", "https://vscode.dev/redirect"]


async def register(server, **metadata):
    return await server.http.post("/oauth/register", json=metadata)


async def test_clients_that_register_as_the_real_ones_do_sign_in(server):
    for method, registered, used in [
        ("client_secret_post", [CLAUDE], [CLAUDE]),
        (None, [CHATGPT], [CHATGPT]),
        ("none", [CURSOR, LOOPBACK, WEB], [CURSOR, LOOPBACK, WEB]),
        ("none", VS_CODE, ["http://127.0.0.1:33418", "https://vscode.dev/redirect"]),
        ("none", ["vscode://publisher.name/back"], ["vscode://publisher.name/back"]),
        ("none", ["http://localhost:6274/oauth/callback"], ["http://localhost:1/oauth/callback"]),
    ]:
        app = await server.register(redirect_uris=registered, token_endpoint_auth_method=method)
        for app.redirect_uri in used:
            assert (await app.authorize()).headers["location"].startswith(f"{app.redirect_uri}?")
            assert await server.is_active((await app.refresh(await app.connect())).json())


async def test_what_we_lack_is_dropped_and_the_rest_is_kept(server):
    response = await register(
        server,
        client_name="  Ada\u202e's\x00\n app ",
        redirect_uris=["javascript:alert(1)", WEB, "unknown://back", "http://app.example/", WEB],
        grant_types=[
            "urn:ietf:params:oauth:grant-type:device_code",
            "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "refresh_token",
            "authorization_code",
        ],
        response_types=["token", "code"],
        application_type="native",
        client_id="chosen",
        logo_uri=None,
        introspects=True,
    )
    client = response.json()
    assert (response.status_code, response.headers["cache-control"]) == (201, "no-store")
    assert client.pop("client_id") != "chosen"
    assert client.pop("client_id_issued_at") and client.pop("client_secret")
    assert client == {
        "client_name": "Ada's app",
        "client_secret_expires_at": 0,
        "token_endpoint_auth_method": "client_secret_basic",
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "redirect_uris": [WEB],
    }


async def test_a_client_can_step_up_beyond_the_scope_that_it_registered(server):
    app = await server.register(scope="read")
    assert (await app.connect(scope="read write"))["scope"] == "read write"


async def test_metadata_that_could_never_work_is_refused_with_its_cause(server):
    for metadata, error in [
        ({"redirect_uris": None}, "invalid_redirect_uri"),
        ({"redirect_uris": ["file:///etc/passwd"]}, "invalid_redirect_uri"),
        ({"redirect_uris": [f"{WEB}/{n}" for n in range(21)]}, "invalid_redirect_uri"),
        ({"redirect_uris": WEB}, "invalid_client_metadata"),
        ({"grant_types": ["client_credentials"]}, "invalid_client_metadata"),
        ({"response_types": ["token"]}, "invalid_client_metadata"),
        ({"token_endpoint_auth_method": "tls_client_auth"}, "invalid_client_metadata"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "invalid_client_metadata"),
    ]:
        response = await register(server, **{"redirect_uris": [WEB]} | metadata)
        assert refusal(response) == (400, error), metadata
        assert response.json()["error_description"]
    for body in (b"", b"[]", b"\xff", b'{"a":' + b"[" * 30_000):
        response = await server.http.post("/oauth/register", content=body)
        assert refusal(response) == (400, "invalid_client_metadata")


async def test_an_unused_client_expires_and_a_used_one_outlives_its_grant(server, wait):
    unused, used = await server.register(), await server.register()
    await used.connect()
    wait(DAY + 1)
    assert "This app is not known here" in (await unused.ask()).text
    wait(150 * DAY)
    assert await used.connect()


async def test_the_default_rate_lets_hosted_clients_share_an_address(server):
    assert len({(await server.register()).id for _ in range(60)}) == 60


async def test_registration_is_limited_for_each_address(start):
    server = await start(registration_rate="2/hour")
    statuses = []
    for address in ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "192.0.2.1", "2001:db8::3"]:
        browser = server.new_browser(address)
        response = await browser.post("/oauth/register", json={"redirect_uris": [WEB]})
        statuses.append(response.status_code)
    assert statuses == [201, 201, 201, 201, 429]
    assert "2/hour" in response.text and int(response.headers["retry-after"]) > 3000


async def test_each_way_for_clients_to_arrive_can_be_turned_off(start, server, app):
    url = "https://app.example/client.json"
    robot = await server.operator_app(grant_types=("client_credentials",))
    closed = await start(registration=False, metadata_documents=False, operator_clients=False)
    closed.web.publish(url, {"client_id": url, "redirect_uris": [LOOPBACK]})

    metadata = (await closed.http.get("/.well-known/oauth-authorization-server")).json()
    assert "registration_endpoint" not in metadata
    assert metadata["client_id_metadata_document_supported"] is False
    assert (await register(closed, redirect_uris=[WEB])).status_code == 404
    assert (await App(closed, app.id).ask()).status_code == 400
    assert (await App(closed, url).ask()).status_code == 400
    assert not closed.web.requests
    response = await App(closed, robot.id, robot.secret).post("token", grant_type="anything")
    assert refusal(response) == (401, "invalid_client")
    assert await closed.introspect("resource servers still work") == {"active": False}
