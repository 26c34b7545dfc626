import asyncio
from base64 import urlsafe_b64encode
from contextlib import aclosing
from time import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joserfc import jwk

from mcp_core import JWTVerifier
from mcp_core.auth import IssuerUnavailableError
from tests.mcp_core.auth.fakes import call, new_key, protected, result
from tests.support.wire import RESOURCE


@pytest.fixture
async def verifier(issuer):
    async with aclosing(JWTVerifier(issuer.url)) as verifier:
        yield verifier


def segment(value):
    return urlsafe_b64encode(msgspec.json.encode(value)).rstrip(b"=").decode()


async def test_a_signed_token_admits_its_user_at_its_audience_alone(issuer):
    async with protected(JWTVerifier(issuer.url)) as http:
        caller = result(await call(http, issuer.token(aud=["https://other.example", RESOURCE])))
        for audience in ("https://shop.example/api", None, []):
            assert (await call(http, issuer.token(aud=audience))).status_code == 401
    assert caller == {"user": "ada", "scopes": ["read", "write"], "for": RESOURCE}


async def test_a_token_that_is_wrong_in_any_way_is_refused(issuer, verifier):
    good = issuer.token()
    head, body, signature = good.split(".")
    public_key = msgspec.json.encode(issuer.keys[0].as_dict(private=False))
    stranger = new_key("first")
    wrong = {
        "issuer": issuer.token(iss=f"{issuer.url}/"),
        "no issuer": issuer.token(iss=None),
        "expired": issuer.token(exp=int(time()) - 1),
        "no expiry": issuer.token(exp=None),
        "expiry as text": issuer.token(exp="9999999999"),
        "not yet in force": issuer.token(nbf=int(time()) + 120),
        "an ID token": issuer.token(header={"typ": "JWT"}),
        "no type": issuer.token(header={"typ": None}),
        "bound to a key": issuer.token(cnf={"jkt": "thumbprint"}),
        "nobody's": issuer.token(sub=None, client_id=None),
        "another family's algorithm": f"{segment({'alg': 'RS256', 'typ': 'at+jwt'})}.{body}.AA",
        "another key": issuer.token(stranger),
        "its own key": issuer.token(stranger, {"jwk": stranger.as_dict(private=False)}),
        "altered": f"{head}.{segment(issuer.claims(sub='root'))}.{signature}",
        "unsigned": f"{segment({'alg': 'none', 'typ': 'at+jwt'})}.{segment(issuer.claims())}.",
        "public key as secret": issuer.token(
            jwk.OctKey.import_key(public_key, {"kid": "first"}), {"alg": "HS256"}
        ),
    }
    assert [name for name, token in wrong.items() if await verifier.verify_token(token)] == []
    assert (await verifier.verify_token(good)).claims["iss"] == issuer.url


async def test_any_header_and_claims_give_a_refusal_and_never_an_error(issuer, verifier):
    values = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    values |= st.lists(values, max_size=2) | st.dictionaries(st.just("a"), values)
    names = st.sampled_from(["alg", "typ", "kid", "crit", "b64", "jwk", "exp", "nbf", "aud", "scp"])
    header = {"alg": "ES256", "typ": "at+jwt", "kid": "first"}
    tokens = ["", "..", "a.b.c", "e30.e30.", f"{segment(header)}.{'W1tb' * 3000}.AA"]

    @settings(max_examples=50)
    @given(st.dictionaries(names, values, max_size=2), values)
    def collect(changes, value):
        parts = [(header | changes, issuer.claims()), (header, issuer.claims() | changes)]
        for head, body in [*parts, (value, issuer.claims()), (header, value)]:
            tokens.append(f"{segment(head)}.{segment(body)}.{'A' * 86}")

    collect()
    assert [token for token in tokens if await verifier.verify_token(token)] == []


async def test_the_claims_and_types_of_older_issuers_are_understood_on_request(issuer):
    claims = {"client_id": None, "azp": "web", "scope": None, "scp": ["read"], "sub": 7}
    async with aclosing(JWTVerifier(issuer.url, token_types=["JWT", None])) as verifier:
        for kind in ("jwt", "application/JWT", None):
            token = await verifier.verify_token(
                issuer.token(header={"typ": kind, "kid": None}, **claims)
            )
            assert (token.client_id, token.scopes, token.subject) == ("web", ["read"], "7")


async def test_rsa_and_edwards_keys_work_among_keys_that_are_of_no_use(issuer, verifier):
    issuer.other_keys = [{"kty": "AKP"}, {"kty": "RSA", "n": 1}, {"kty": "oct", "k": "AA"}, "text"]
    keys = {
        "RS256": jwk.RSAKey.generate_key(2048, {"kid": "rsa"}),
        "Ed25519": jwk.OKPKey.generate_key("Ed25519", {"kid": "ed"}),
    }
    issuer.keys += keys.values()
    for algorithm, key in keys.items():
        assert await verifier.verify_token(issuer.token(key, {"alg": algorithm}))


async def test_a_verified_token_still_expires(issuer, verifier, wait):
    token = issuer.token(exp=int(time()) + 30)
    assert await verifier.verify_token(token)
    wait(31)
    assert await verifier.verify_token(token) is None


async def test_rotation_keeps_live_tokens_valid_and_a_withdrawn_key_stops_working(
    issuer, verifier, wait
):
    old = issuer.token()
    assert await verifier.verify_token(old)
    issuer.keys.append(new_key("second"))
    new = [issuer.token() for _ in range(5)]
    assert all(await asyncio.gather(*map(verifier.verify_token, [old, *new])))
    assert issuer.asked["/keys"] == 2
    del issuer.keys[0]
    wait(301)
    assert await verifier.verify_token(new[0])
    assert await verifier.verify_token(old) is None


async def test_unknown_key_ids_cannot_force_a_fetch_each(issuer, verifier, wait):
    for number in range(30):
        assert await verifier.verify_token(issuer.token(new_key(f"unknown-{number}"))) is None
    assert issuer.asked["/keys"] == 2
    issuer.keys.append(new_key("second"))
    wait(6)
    assert await verifier.verify_token(issuer.token())


async def test_without_the_issuer_only_fresh_keys_are_trusted(issuer, verifier, wait):
    assert await verifier.verify_token(issuer.token())
    issuer.broken = (500, b"")
    token = issuer.token()
    assert await verifier.verify_token(token)
    for _ in range(3):
        with pytest.raises(IssuerUnavailableError):
            await verifier.verify_token(issuer.token(new_key("second")))
    assert issuer.asked["/keys"] == 2
    wait(301)
    with pytest.raises(IssuerUnavailableError):
        await verifier.verify_token(token)
    issuer.broken = None
    wait(2)
    assert await verifier.verify_token(token)
