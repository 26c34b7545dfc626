import asyncio
import json
import secrets
import time
from base64 import urlsafe_b64encode

import pytest
from joserfc import jwk, jws

from tests.mcp_oauth.parties import App, given, refusal

URL = "https://chatgpt.com/oauth/client.json"
JWKS_URI = "https://chatgpt.com/oauth/jwks.json"
REDIRECT = "https://chatgpt.com/connector_platform_oauth_redirect"
TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


@pytest.fixture(scope="module")
def key():
    return jwk.RSAKey.generate_key(2048, {"kid": "one"})


def ec_key(kid):
    return jwk.ECKey.generate_key("P-256", given({"kid": kid}))


def key_set(*keys):
    return {"keys": [key.as_dict(private=False) for key in keys]}


def proof(app, key, **changes):
    claims = {
        "iss": app.id,
        "sub": app.id,
        "aud": app.server.url,
        "exp": int(time.time()) + 60,
        "jti": secrets.token_hex(),
    }
    algorithm = {"RSA": "RS256", "EC": "ES256", "oct": "HS256"}[key.key_type]
    header = given({"alg": algorithm, "kid": key.kid})
    assertion = jws.serialize_compact(header, json.dumps(given(claims | changes)), key)
    return {"client_id": None, "client_assertion_type": TYPE, "client_assertion": assertion}


async def is_accepted(app, form):
    response = await app.post("revoke", token="any", **form)
    assert refusal(response) in [(200, None), (401, "invalid_client")]
    return response.is_success


@pytest.fixture
async def app(server, key):
    document = {
        "client_id": URL,
        "redirect_uris": [REDIRECT],
        "token_endpoint_auth_method": "private_key_jwt",
        "jwks_uri": JWKS_URI,
    }
    server.web.publish(URL, document, cache_control="max-age=86400")
    server.web.publish(JWKS_URI, key_set(key))
    app = App(server, URL, redirect_uri=REDIRECT)
    await app.ask()
    return app


async def test_a_client_with_a_document_and_an_rs256_key_signs_in(server, app, key):
    code = await app.code()
    assert refusal(await app.redeem(code)) == (401, "invalid_client")
    tokens = (await app.redeem(code, **proof(app, key, aud=f"{server.url}/oauth/token"))).json()
    assert await server.is_active((await app.refresh(tokens, **proof(app, key))).json())


async def test_an_assertion_needs_our_audience_its_own_name_and_a_near_expiry(server, app, key):
    now = int(time.time())
    for change in [
        {"aud": "https://other.example"},
        {"aud": [server.url, "https://other.example"]},
        {"aud": None},
        {"aud": [{}]},
        {"iss": "other"},
        {"sub": "\ud800\x00"},
        {"exp": now - 120},
        {"exp": now + 7200},
        {"exp": float("nan")},
        {"exp": "soon"},
        {"exp": None},
        {"nbf": now + 600},
        {"jti": None},
        {"jti": {}},
    ]:
        assert not await is_accepted(app, proof(app, key, **change)), change
    assert await is_accepted(app, proof(app, key, aud=[server.url]))


async def test_an_assertion_works_once_even_in_a_race(app, key):
    form = proof(app, key)
    assert sum(await asyncio.gather(*(is_accepted(app, form) for _ in range(10)))) == 1


async def test_only_the_clients_own_private_key_counts(server, app, key):
    _, payload, _ = proof(app, key)["client_assertion"].split(".")
    unsigned = urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    shared = jwk.OctKey.import_key(json.dumps(key_set(key)), {"kid": "one"})
    for form in [
        proof(app, ec_key("one")),
        proof(app, shared),
        proof(app, key) | {"client_assertion": f"{unsigned}.{payload}."},
        proof(app, key) | {"client_assertion_type": "other"},
        proof(app, key) | {"client_id": (await server.register()).id},
        proof(await server.register(), key),
    ]:
        assert not await is_accepted(app, form)


async def test_a_new_key_is_fetched_but_unknown_ones_cannot_force_a_fetch_each(
    server, app, key, wait
):
    assert await is_accepted(app, proof(app, key))
    new = ec_key("two")
    server.web.publish(JWKS_URI, key_set(key, new))
    server.web.requests.clear()
    wait(31)
    for number in range(5):
        assert not await is_accepted(app, proof(app, ec_key(f"unknown {number}")))
    assert await is_accepted(app, proof(app, new))
    assert len(server.web.requests) == 1


async def test_a_jwks_uri_is_guarded_and_has_a_last_good_copy(server, app, key, wait):
    assert await is_accepted(app, proof(app, key))
    server.web.addresses["chatgpt.com"] = ["::ffff:10.0.0.1"]
    server.web.requests.clear()
    wait(3600)
    assert await is_accepted(app, proof(app, key))

    other = await server.register(
        token_endpoint_auth_method="private_key_jwt", jwks_uri=f"{JWKS_URI}?other"
    )
    response = await other.post("revoke", token="any", **proof(other, key))
    assert refusal(response) == (503, "temporarily_unavailable")
    assert not server.web.requests


async def test_a_client_can_register_public_keys_and_no_others(server, key):
    first, second = ec_key(None), ec_key(None)
    method = {"token_endpoint_auth_method": "private_key_jwt"}
    app = await server.register(**method, jwks=key_set(first, second))
    assert await is_accepted(app, proof(app, second))

    weak = {"kty": "RSA", "n": "AQAB" * 20, "e": "AQAB"}
    for member in (key.as_dict(private=True), {"kty": "oct", "k": "AQAB"}, weak, {"kty": "EC"}, 1):
        metadata = {**method, "redirect_uris": [REDIRECT], "jwks": {"keys": [member]}}
        response = await server.http.post("/oauth/register", json=metadata)
        assert refusal(response) == (400, "invalid_client_metadata")
