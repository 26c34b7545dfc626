"""What may happen while a user thinks: to the call's token, and to the bus."""

import asyncio
import signal
import time

import pytest
from litestar import post
from litestar.di import NamedDependency

from mcp_core import RequestContext, mcp_options
from mcp_core.auth import gate
from mcp_core.live import streams
from tests.mcp_core.legacy.test_questions import ERASE, OLDER, answer, worker
from tests.support.streams import peer_of, soon, text_of
from tests.support.wire import PlainTokens, bearer, http_of, mcp_app, plain_auth

FIRST = "ada+write"


class Issuer(PlainTokens):
    """`fates` holds what has become of a token: None, an exception, or when it expires."""

    def __init__(self):
        self.fates = {}

    async def verify_token(self, token):
        fate = self.fates.get(token, 2**32)
        if isinstance(fate, Exception):
            raise fate
        return fate and (await super().verify_token(token)).model_copy(update={"expires_at": fate})


@pytest.fixture
def issuer():
    return Issuer()


@pytest.fixture
def runs():
    return []


@pytest.fixture
async def ada(issuer, runs):
    @post("/erase", opt=mcp_options())
    async def erase(ctx: NamedDependency[RequestContext]) -> str:
        runs.append(ctx.user)
        return "erased" if await ctx.confirm("Erase it?") else "kept"

    app = mcp_app(erase, auth=plain_auth(verifier=issuer), user=lambda ctx: f"Dr {ctx.user}")
    async with http_of(app) as http:
        yield await peer_of(http, OLDER, headers=bearer(FIRST))


async def test_each_run_gives_the_user_hook_the_tokens_subject(ada, runs):
    async with ada.stream("tools/call", ERASE) as messages:
        await ada.send(answer(await anext(messages)))
        assert text_of(await anext(messages)) == "erased"

    assert runs == ["Dr ada", "Dr ada"]


@pytest.mark.parametrize("fate", [None, ConnectionError()], ids=["revoked", "unknown"])
async def test_a_call_does_not_run_again_unless_its_token_is_still_good(ada, issuer, runs, fate):
    async with ada.stream("tools/call", ERASE) as messages:
        question = await anext(messages)
        issuer.fates[FIRST] = fate
        ada.headers |= bearer("ada+write+more")
        await ada.send(answer(question))

        assert "access token" in [each async for each in messages][-1]["error"]["message"]
    assert len(runs) == 1


class TestWithFrequentChecks:
    @pytest.fixture(autouse=True)
    def hurried(self, monkeypatch):
        monkeypatch.setattr(streams, "SWEEP_SECONDS", 0.01)

    async def test_a_revocation_withdraws_the_question(self, ada, issuer):
        async with ada.stream("tools/call", ERASE) as messages:
            question = await anext(messages)
            issuer.fates[FIRST] = None

            assert (await soon(anext(messages)))["params"] == {"requestId": question["id"]}
            assert "access token" in (await anext(messages))["error"]["message"]

    @pytest.mark.parametrize(("renewed", "count"), [("ada+write+more", 2), ("ada+read", 1)])
    async def test_after_an_expiry_the_answer_needs_a_token_as_good(
        self, ada, issuer, runs, monkeypatch, renewed, count
    ):
        issuer.fates[FIRST] = expiry = int(time.time()) + 600
        async with ada.stream("tools/call", ERASE) as messages:
            question = await anext(messages)
            monkeypatch.setattr(gate, "time", lambda: expiry)
            issuer.fates[FIRST] = None
            await asyncio.sleep(0.05)
            ada.headers |= bearer(renewed)
            await ada.send(answer(question))

            assert ("result" in await anext(messages)) == (count == 2)
        assert len(runs) == count


async def test_an_answer_that_an_outage_swallowed_is_asked_for_again(redis):
    async with (
        http_of(worker(redis_url=redis.url)) as one,
        http_of(worker(redis_url=redis.url)) as two,
    ):
        peer = await peer_of(one, OLDER)
        async with peer.stream("tools/call", ERASE) as messages, asyncio.timeout(30):
            lost = await anext(messages)
            await asyncio.to_thread(redis.stop, signal.SIGKILL)
            assert (await peer.send(answer(lost, confirm=False), two)).status_code == 202
            await asyncio.sleep(0.2)
            await asyncio.to_thread(redis.start)

            assert (await anext(messages))["params"] == {"requestId": lost["id"]}
            async for message in messages:
                if message.get("method") == "elicitation/create":
                    await peer.send(answer(message), two)

    assert text_of(message) == "erased"
