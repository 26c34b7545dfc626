"""The resolver and the transport are fakes: no address here is ever connected to."""

import asyncio
import gzip

import httpx2
import pytest

from mcp_oauth.clients import fetch
from mcp_oauth.clients.fetch import FetchError
from tests.mcp_oauth.parties import PUBLIC_ADDRESS, FakeWeb

URL = "https://app.example/client.json"
SPECIAL = """
    0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.9 192.0.2.1 192.88.99.1
    192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1
    ::ffff:10.0.0.1 ::ffff:93.184.215.14 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1
    2002:7f00:1::1 3fff::1 fc00::1 fe80::1 fec0::1 ff0e::1
"""


@pytest.fixture
def web():
    web = FakeWeb()
    web.publish(URL, b"{}")
    return web


@pytest.mark.parametrize("address", SPECIAL.split())
async def test_a_special_use_address_is_refused_however_it_is_reached(web, address):
    literal = f"https://[{address}]/a" if ":" in address else f"https://{address}/a"
    for url, addresses in [(URL, [address]), (URL, [PUBLIC_ADDRESS, address]), (literal, [])]:
        web.addresses["app.example"] = addresses
        with pytest.raises(FetchError, match="not at a public address"):
            await web.fetcher.get(url, 100)
    assert not web.requests


@pytest.mark.parametrize("address", [PUBLIC_ADDRESS, "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
async def test_the_connection_goes_to_the_address_that_was_checked(web, address):
    web.addresses["app.example"] = [address]
    assert (await web.fetcher.get(URL, 100)).body == b"{}"
    (request,) = web.requests
    assert request.url.host == address
    assert request.headers["host"] == request.extensions["sni_hostname"] == "app.example"


async def test_each_address_is_tried_in_turn(web):
    web.addresses["down.example"] = ["2606:2800:21f::1", PUBLIC_ADDRESS]
    with pytest.raises(FetchError, match="connection failed"):
        await web.fetcher.get("https://down.example/a", 100)
    assert [request.url.host for request in web.requests] == web.addresses["down.example"]


@pytest.mark.parametrize(
    "url",
    [
        "http://app.example/client.json",
        "https://user@app.example/client.json",
        "https://app.example/client.json#a",
        "https://app.example/a/../client.json",
        "https://app.example/a/%2E%2e/client.json",
        "https://app.example:port/client.json",
        "https://app.example:99999/client.json",
    ],
)
async def test_only_a_plain_https_url_is_fetched(web, url):
    with pytest.raises(FetchError, match="plain HTTPS"):
        await web.fetcher.get(url, 100)
    assert not web.requests


@pytest.mark.parametrize("status", [203, 204, 301, 302, 307, 403, 500])
async def test_only_200_counts_and_no_redirect_is_followed(web, status):
    web.publish("https://app.example/moved", b"{}", status, location=URL)
    with pytest.raises(FetchError, match=f"answered {status}"):
        await web.fetcher.get("https://app.example/moved", 100)
    assert len(web.requests) == 1


async def test_an_endless_body_is_cut_and_nothing_is_decompressed(web):
    async def endless():
        while True:
            yield b"a" * 60

    async def respond():
        return httpx2.Response(200, content=endless())

    web.pages[URL] = respond
    with pytest.raises(FetchError, match="limit of 100 bytes"):
        await web.fetcher.get(URL, 100)

    packed = gzip.compress(b"a" * 10_000)
    web.publish(URL, packed, content_encoding="gzip")
    assert (await web.fetcher.get(URL, 100)).body == packed


async def test_a_server_that_never_answers_is_left_and_only_so_many_are_awaited(web, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT", 0.2)
    urls = [f"{URL}?{n}" for n in range(fetch.MAX_AT_ONCE + 1)]
    web.pages |= dict.fromkeys(urls, asyncio.Event().wait)
    attempts = (web.fetcher.get(url, 100) for url in urls)
    *slow, extra = map(str, await asyncio.gather(*attempts, return_exceptions=True))
    assert set(slow) == {"there was no whole answer within 0.2 seconds"}
    assert extra == "32 fetches are running already"


async def test_concurrent_fetches_are_one_and_outlive_the_caller_that_began_them(web):
    first, *rest = [asyncio.create_task(web.fetcher.get(URL, 100)) for _ in range(20)]
    await asyncio.sleep(0)
    first.cancel()
    assert {fetched.body for fetched in await asyncio.gather(*rest)} == {b"{}"}
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("", 300), ("public, max-age=60", 60), ("max-age=999999", 86_400), ("no-store", 0)],
)
async def test_cache_control_is_respected_within_a_bound(web, header, seconds):
    web.publish(URL, b"{}", cache_control=header)
    assert (await web.fetcher.get(URL, 100)).freshness == seconds
