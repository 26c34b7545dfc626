import asyncio
from base64 import b64encode
from contextlib import aclosing

import pytest

from mcp_core import IntrospectionVerifier
from mcp_core.auth import IssuerUnavailableError
from tests.mcp_core.auth.fakes import call, protected, result


@pytest.fixture
async def verifier(issuer, wait):
    issuer.active["good"] = issuer.claims(token_type="Bearer")
    verifier = IntrospectionVerifier(issuer.url, client_id="shop:1", client_secret="a b+c")
    async with aclosing(verifier):
        yield verifier


async def test_the_issuer_is_asked_with_our_credentials(issuer, verifier):
    async with protected(verifier) as http:
        assert result(await call(http, "good"))["scopes"] == ["read", "write"]
    assert issuer.form == {"token": "good", "token_type_hint": "access_token"}
    basic = b64encode(b"shop%3A1:a+b%2Bc").decode()
    assert issuer.last.headers["authorization"] == f"Basic {basic}"


async def test_a_revoked_token_is_refused_within_ten_seconds(issuer, verifier, wait):
    async with protected(verifier) as http:
        assert (await call(http, "good")).status_code == 200
        issuer.active.clear()
        assert (await call(http, "good")).status_code == 200
        assert issuer.asked["/ask"] == 1
        wait(8)
        assert (await call(http, "good")).status_code == 401


async def test_a_busy_token_is_renewed_while_nobody_waits(issuer, verifier, wait):
    assert await verifier.verify_token("good")
    issuer.active["good"] = issuer.claims(scope="renewed")
    issuer.held = {"good": (release := asyncio.Event())}
    wait(6.5)
    for _ in range(3):
        assert (await verifier.verify_token("good")).scopes == ["read", "write"]
    release.set()
    while (scopes := (await verifier.verify_token("good")).scopes) != ["renewed"]:
        assert scopes == ["read", "write"]
        await asyncio.sleep(0)
    wait(3)
    assert await verifier.verify_token("good")
    assert issuer.asked["/ask"] == 2


async def test_a_failed_renewal_is_tried_once_and_prolongs_nothing(issuer, verifier, wait):
    assert await verifier.verify_token("good")
    issuer.broken = (500, b"")
    wait(6.5)
    while issuer.asked["/ask"] < 2:
        assert await verifier.verify_token("good")
        await asyncio.sleep(0)
    for _ in range(10):
        assert await verifier.verify_token("good")
        await asyncio.sleep(0.001)
    assert issuer.asked["/ask"] == 2
    wait(1.5)
    with pytest.raises(IssuerUnavailableError):
        await verifier.verify_token("good")


async def test_only_an_active_bearer_token_of_this_issuer_passes(issuer, verifier):
    wrong = [
        {"active": "true"},
        {"iss": "https://other.example"},
        {"exp": 1},
        {"token_type": "refresh_token"},
        {"token_type": "Bearer", "token_use": "refresh_token"},
        {"token_type": "DPoP"},
        {"cnf": {"x5t#S256": "thumbprint"}},
    ]
    for changes in wrong:
        issuer.active["other"] = issuer.claims(**changes)
        assert await verifier.verify_token("other") is None, changes
    issuer.active["other"] = issuer.claims(iss=None, exp=None)
    assert (await verifier.verify_token("other")).claims["iss"] == issuer.url


async def test_concurrent_requests_ask_once_even_if_the_first_is_cancelled(issuer, verifier):
    issuer.delay = 0.02
    first, *others = [asyncio.create_task(verifier.verify_token("good")) for _ in range(20)]
    await asyncio.sleep(0.01)
    first.cancel()
    assert all(await asyncio.gather(*others))
    assert issuer.asked["/ask"] == 1


async def test_the_oldest_answer_is_forgotten_when_the_cache_is_full(issuer, verifier, monkeypatch):
    monkeypatch.setattr("mcp_core.auth.cache.MAX_TOKENS", 2)
    issuer.active |= {name: issuer.claims() for name in "abc"}
    for token in ["a", "b", "bad", "a", "c", "b", "a"]:
        await verifier.verify_token(token)
    assert issuer.asked["/ask"] == 5


async def test_unknown_tokens_cannot_keep_a_signed_in_caller_waiting(issuer, verifier, wait):
    assert await verifier.verify_token("good")
    wait(8)
    release = asyncio.Event()
    issuer.held = {f"unknown-{number}": release for number in range(60)}
    unknown = asyncio.gather(*map(verifier.verify_token, issuer.held))
    await asyncio.sleep(0.01)
    assert await verifier.verify_token("good")
    release.set()
    assert not any(await unknown)
