import asyncio
import threading
from contextlib import aclosing

from argon2 import PasswordHasher

from app_kit.rates import RateLimiter
from mcp_oauth import passwords
from mcp_oauth.pages.throttle import MAX_WAITING
from tests.mcp_core.auth.fakes import call, protected, result
from tests.mcp_oauth.parties import PASSWORD

# These addresses only appear in X-Forwarded-For. Every connection is to loopback.
STRANGER = "192.0.2.1"


async def guess(browser, count, name="ada"):
    page = await browser.open("/oauth/login")
    tries = (browser.submit(page, username=name, password="wrong") for _ in range(count))
    return sorted(response.status_code for response in await asyncio.gather(*tries))


async def test_guesses_at_one_account_stop_even_when_parallel_or_right(server):
    stranger = server.new_browser(STRANGER)
    assert await guess(stranger, 12) == [400] * 10 + [429] * 2
    page = await stranger.sign_in(" ADA ")
    assert page.status_code == 429 and "Try again in 15 min." in page.text
    assert int(page.headers["retry-after"]) > 800


async def test_one_address_cannot_spray_many_accounts(start):
    server = await start(login_rate_per_address="3/hour")
    stranger = server.new_browser(STRANGER)
    assert [await guess(stranger, 1, name) for name in "abcd"] == [[400], [400], [400], [429]]


async def test_guesses_from_many_addresses_shrink_but_the_owner_still_gets_in(server):
    for number in range(3):
        await guess(server.new_browser(f"192.0.2.{number}"), 10)
    assert await guess(server.new_browser("192.0.2.9"), 4) == [400, 400, 429, 429]
    assert (await server.new_browser("198.51.100.1").sign_in()).status_code == 200


async def test_a_stranger_at_the_owners_address_cannot_lock_out_a_known_browser(server):
    await server.oauth.users.add("bob", PASSWORD)
    owner, stranger = server.new_browser(STRANGER), server.new_browser(STRANGER)
    await owner.submit(await owner.sign_in(), "logout")
    await stranger.submit(await stranger.sign_in("bob"), "logout")  # known, but not for ada

    assert (await guess(stranger, 11))[-2:] == [400, 429]
    assert (await owner.sign_in()).status_code == 200


async def test_workers_share_their_counts(start, redis):
    async with aclosing(RateLimiter(redis.url)) as one, aclosing(RateLimiter(redis.url)) as two:
        first, second = await start(rates=one), await start(rates=two)
        assert await guess(first.new_browser(STRANGER), 6) == [400] * 6
        assert await guess(second.new_browser(STRANGER), 6) == [400] * 4 + [429] * 2


async def test_a_login_flood_stalls_no_refresh_and_no_tool_call(server, app, monkeypatch):
    tokens, release = await app.connect(), threading.Event()

    class Stuck(PasswordHasher):
        def hash(self, password):
            release.wait()
            return "hash"

    monkeypatch.setattr(passwords, "hasher", Stuck())
    browser = server.new_browser()
    page = await browser.open("/oauth/login")
    flood = [
        asyncio.create_task(browser.submit(page, username=f"user{n}", password="wrong"))
        for n in range(MAX_WAITING + 1)
    ]
    try:
        (refused,), _ = await asyncio.wait(flood, return_when=asyncio.FIRST_COMPLETED)
        assert refused.result().status_code == 503 and refused.result().headers["retry-after"]
        tokens = (await app.refresh(tokens)).json()
        assert await server.is_active(tokens)
        async with protected(server.oauth.verifier()) as mcp:  # on the flooded event loop
            assert result(await call(mcp, tokens["access_token"]))["user"] == server.ada.id
        assert await asyncio.to_thread(lambda: "threads are free too")
        assert sum(task.done() for task in flood) == 1
    finally:
        release.set()
        responses = await asyncio.gather(*flood)
    assert sorted(response.status_code for response in responses) == [400] * MAX_WAITING + [503]
