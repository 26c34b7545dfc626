"""Questions as server requests, whose answers come in requests of their own."""

import asyncio

import pytest

from mcp_core import Limits, MemoryBus, Tool
from mcp_core.legacy import questions
from tests.support.streams import peer_of, text_of
from tests.support.wire import REVISIONS, bearer, http_of, mcp_app, plain_auth

OLDER = REVISIONS[1]
ERASE = {"name": "erase"}


class Erase(Tool):
    async def call(self) -> str:
        return "erased" if await self.ctx.confirm("Erase it?") else "kept"


def worker(**plugin):
    return mcp_app(primitives=[Erase], **plugin)


def answer(question, confirm=True):
    return {"id": question["id"], "result": {"action": "accept", "content": {"confirm": confirm}}}


@pytest.fixture(scope="module")
async def http():
    async with http_of(worker(auth=plain_auth(), limits=Limits(call_seconds=0.1))) as http:
        yield http


@pytest.fixture
async def ada(http):
    return await peer_of(http, OLDER, headers=bearer("ada"))


async def test_an_answer_may_land_on_another_worker():
    bus = MemoryBus()
    async with http_of(worker(bus=bus)) as one, http_of(worker(bus=bus)) as two:
        peer = await peer_of(one, OLDER)
        async with peer.stream("tools/call", ERASE) as messages:
            assert (await peer.send(answer(await anext(messages)), two)).status_code == 202
            assert text_of(await anext(messages)) == "erased"


async def test_workers_that_share_no_bus_name_the_setting():
    async with http_of(worker()) as one, http_of(worker()) as two:
        peer = await peer_of(one, OLDER)
        async with peer.stream("tools/call", ERASE) as messages:
            refused = await peer.send(answer(await anext(messages)), two)

    assert refused.status_code == 400
    assert "redis_url" in refused.json()["error"]["message"]


async def test_only_the_session_that_was_asked_can_answer(http, ada):
    others = [await peer_of(http, OLDER, headers=bearer(user)) for user in ("ada", "bob")]
    async with ada.stream("tools/call", ERASE) as messages:
        question = await anext(messages)
        for other in others:
            await other.send(answer(question))
        await ada.send(answer(question, confirm=False))

        assert text_of(await anext(messages)) == "kept"


async def test_the_time_that_a_user_takes_is_not_the_calls(ada):
    async with ada.stream("tools/call", ERASE) as messages:
        question = await anext(messages)
        await asyncio.sleep(0.25)
        await ada.send(answer(question))

        assert text_of(await anext(messages)) == "erased"


async def test_an_error_from_the_client_is_no_consent(ada):
    async with ada.stream("tools/call", ERASE) as messages:
        question = await anext(messages)
        await ada.send({"id": question["id"], "error": {"code": -1, "message": "Rejected"}})

        assert text_of(await anext(messages)) == "kept"


async def test_a_question_that_nobody_answers_is_withdrawn(ada, monkeypatch):
    monkeypatch.setattr(questions, "ANSWER_SECONDS", 0.05)

    question, withdrawal, last = await ada.all("tools/call", ERASE)

    assert withdrawal["params"] == {"requestId": question["id"]}
    assert "did not go ahead" in last["error"]["message"]


async def test_cancelling_a_call_withdraws_its_question(ada):
    async with ada.stream("tools/call", ERASE, id="call") as messages:
        question = await anext(messages)
        await ada.send({"method": "notifications/cancelled", "params": {"requestId": "call"}})

        assert [each["params"] async for each in messages] == [{"requestId": question["id"]}]


async def test_a_client_of_json_alone_cannot_be_asked(ada):
    response = await ada.post("tools/call", ERASE, headers={"accept": "application/json"})

    assert (response.status_code, response.json()["error"]["code"]) == (200, -32021)


async def test_open_questions_count_towards_the_limit_on_streams():
    async with http_of(worker(auth=plain_auth(), limits=Limits(streams_per_caller=1))) as http:
        peer = await peer_of(http, OLDER, headers=bearer("ada"))
        async with peer.stream("tools/call", ERASE) as messages:
            await anext(messages)

            assert "streams_per_caller" in (await peer.call("erase"))["error"]["message"]
