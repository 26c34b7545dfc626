import asyncio
from contextlib import aclosing

import pytest

from mcp_core import IntrospectionVerifier, JWTVerifier
from mcp_core.auth import IssuerUnavailableError
from tests.mcp_core.auth.fakes import call, protected
from tests.support.servers import free_port

CLIENT = {"client_id": "shop", "client_secret": "secret"}
both_verifiers = pytest.mark.parametrize(
    "make",
    [JWTVerifier, lambda url, **options: IntrospectionVerifier(url, **CLIENT, **options)],
    ids=["jwt", "introspection"],
)


def good_token(issuer):
    token = issuer.token()
    issuer.active[token] = issuer.claims()
    return token


@pytest.mark.parametrize(
    ("tenant", "path"),
    [
        ("", "/.well-known/openid-configuration"),
        ("/acme", "/.well-known/oauth-authorization-server/acme"),
        ("/acme", "/acme/.well-known/oauth-authorization-server"),
        ("/acme", "/.well-known/openid-configuration/acme"),
        ("/acme/", "/acme/.well-known/openid-configuration"),
    ],
)
async def test_metadata_is_found_wherever_either_standard_puts_it(issuer, tenant, path):
    issuer.url += tenant
    issuer.metadata_path = path
    async with aclosing(JWTVerifier(issuer.url)) as verifier:
        assert await verifier.verify_token(issuer.token())


@both_verifiers
async def test_the_internal_url_stands_in_for_the_issuer(issuer, make):
    issuer.url = f"https://127.0.0.1:{free_port()}/login"
    async with aclosing(make(issuer.url, internal_url=issuer.reached_at)) as verifier:
        assert (await verifier.verify_token(good_token(issuer))).claims["iss"] == issuer.url


async def test_endpoints_that_are_given_need_no_metadata(issuer):
    issuer.metadata_path = None
    for verifier in (
        JWTVerifier(issuer.url, jwks_uri=f"{issuer.url}/keys"),
        IntrospectionVerifier(issuer.url, **CLIENT, endpoint=f"{issuer.url}/ask"),
    ):
        async with aclosing(verifier):
            assert await verifier.verify_token(good_token(issuer))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"issuer": "https://other.example"}, "names the issuer 'https://other.example'"),
        ({"jwks_uri": None}, "has no jwks_uri"),
        ({"jwks_uri": "file:///keys"}, "not https"),
        ({"jwks_uri": "https://127.0.0.1:port/keys"}, "not https"),
    ],
)
async def test_metadata_that_cannot_be_trusted_is_reported_with_its_cause(issuer, metadata, cause):
    issuer.metadata = metadata
    async with aclosing(JWTVerifier(issuer.url)) as verifier:
        with pytest.raises(IssuerUnavailableError, match=cause):
            await verifier.verify_token(issuer.token())


@both_verifiers
async def test_an_issuer_that_is_down_gives_503(issuer, make):
    issuer.url = f"http://127.0.0.1:{free_port()}"
    async with protected(make(issuer.url)) as http:
        assert (await call(http, good_token(issuer))).status_code == 503


@both_verifiers
async def test_a_broken_answer_gives_503_and_the_token_works_again_after(
    issuer, make, wait, monkeypatch
):
    replies = [(500, b""), (401, {}), (302, b""), (200, b"<html>"), (200, []), (200, {})]
    token = good_token(issuer)
    async with protected(make(issuer.url)) as http:
        assert (await call(http, token)).status_code == 200
        wait(300)
        for issuer.broken in [*replies, (200, b" " * 2_000_000), (200, b'{"\xff": 1}')]:
            assert (await call(http, token)).status_code == 503, issuer.broken[1][:20]
            wait(2)
        issuer.broken, issuer.delay = None, 0.1
        with monkeypatch.context() as patch:
            patch.setattr("mcp_core.auth.issuer.TIMEOUT", 0.01)
            assert (await call(http, token)).status_code == 503
        wait(2)
        assert (await call(http, token)).status_code == 200


async def test_the_environments_proxy_is_used_except_on_a_private_network(issuer, monkeypatch):
    tunnels = []

    async def refuse(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        writer.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        port = proxy.sockets[0].getsockname()[1]
        monkeypatch.setenv("https_proxy", f"http://me:hush@127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        issuer.url = "https://issuer.invalid"  # only ever named to the proxy above
        async with aclosing(JWTVerifier(issuer.url, internal_url=issuer.reached_at)) as verifier:
            assert await verifier.verify_token(issuer.token())
        async with aclosing(JWTVerifier(issuer.url)) as verifier:
            with pytest.raises(IssuerUnavailableError, match="403") as refusal:
                await verifier.verify_token(issuer.token())
    assert tunnels == [[b"CONNECT", b"issuer.invalid:443"]]
    assert "hush" not in str(refusal.value)
