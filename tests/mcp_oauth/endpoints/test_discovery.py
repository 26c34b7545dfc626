from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from tests.mcp_oauth.parties import answer_of, claims_of

METADATA = "/.well-known/oauth-authorization-server"


async def test_the_metadata_is_valid_and_offers_what_real_clients_look_for(server):
    metadata = (await server.http.get(METADATA)).json()
    AuthorizationServerMetadata(metadata).validate()
    assert metadata["issuer"] == server.url
    assert metadata["client_id_metadata_document_supported"] is True
    assert {"none", "private_key_jwt"} < set(metadata["token_endpoint_auth_methods_supported"])
    assert "RS256" in metadata["token_endpoint_auth_signing_alg_values_supported"]
    assert metadata["code_challenge_methods_supported"] == ["S256"]
    assert metadata["response_types_supported"] == ["code"]
    assert metadata["authorization_response_iss_parameter_supported"] is True
    assert metadata["scopes_supported"] == ["read", "write", "admin"]


async def test_a_forged_host_changes_nothing(server, app):
    honest = (await server.http.get(METADATA)).json()
    forged = {"host": "other.example", "x-forwarded-host": "other.example"}
    server.http.headers.update(forged)
    server.browser.headers.update({"x-forwarded-host": "other.example"})

    assert (await server.http.get(METADATA)).json() == honest
    redirect = await server.http.get("/oauth/authorize", params=app.request())
    assert redirect.headers["location"].startswith("/oauth/login?")
    assert "other.example" not in (await server.http.get("/oauth/login")).text
    answer = answer_of(await app.authorize())
    token = (await app.redeem(answer["code"])).json()["access_token"]
    assert answer["iss"] == claims_of(token)["iss"] == server.url


async def test_an_issuer_with_a_path_works_whether_or_not_a_proxy_strips_it(start):
    server = await start(issuer_path="/auth")
    metadata = (await server.http.get(f"{METADATA}/auth")).json()
    assert metadata["issuer"] == f"{server.url}/auth"
    assert (await server.http.get(metadata["jwks_uri"])).json()["keys"]
    app = await server.register()
    assert (await app.ask()).url.path == "/auth/oauth/authorize"
    assert claims_of((await app.connect())["access_token"])["iss"] == metadata["issuer"]


async def test_a_page_on_any_origin_can_be_a_client_without_cookies(server):
    origin = {"origin": "https://page.example"}
    posted = [("POST", f"/oauth/{name}") for name in ("token", "register", "revoke")]
    for method, path in [("GET", METADATA), ("GET", "/oauth/jwks"), *posted]:
        asking = {**origin, "access-control-request-method": method}
        preflight = await server.http.options(path, headers=asking)
        assert preflight.headers["access-control-allow-methods"] == method
        assert "Authorization" in preflight.headers["access-control-allow-headers"]
        for response in (preflight, await server.http.request(method, path, headers=origin)):
            assert response.headers["access-control-allow-origin"] == "*"
            assert not {"access-control-allow-credentials", "set-cookie"} & set(response.headers)
    for method, path in [("GET", "/oauth/login"), ("POST", "/oauth/introspect")]:
        response = await server.http.request(method, path, headers=origin)
        assert "access-control-allow-origin" not in response.headers
