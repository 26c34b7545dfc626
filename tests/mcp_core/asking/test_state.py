"""What a client carries between the runs of a handler."""

import time

import pytest

from mcp_core import DeclarationError, Resource, Tool
from mcp_core.asking import state
from tests.support.streams import peer_of, text_of
from tests.support.wire import bearer, http_of, mcp_app, plain_auth

YES = {"action": "accept", "content": {"confirm": True}}
OLD_KEY, NEW_KEY = "o" * 32, "n" * 32
PRICES = {}


class Buy(Tool):
    async def call(self, item: str = "", count: int = 1) -> str:
        price = PRICES.get(item, 5)
        return f"paid {price}" if await self.ctx.confirm(f"Pay {price}?", key="pay") else "left"


class Sell(Buy):
    pass


class Both(Tool):
    async def call(self) -> str:
        ctx = self.ctx
        return str(await ctx.ask(ctx.confirm("One?", key="one"), ctx.confirm("Two?", key="two")))


class Secret(Resource):
    uri = "app://secret"
    cache_ttl = 60

    async def read(self) -> str:
        return str(await self.ctx.confirm("Show it?", key="pay"))


def shop(**plugin):
    return mcp_app(primitives=[Buy, Sell, Both, Secret], **plugin)


def agreeing(asked, key="pay"):
    return {"requestState": asked["result"]["requestState"], "inputResponses": {key: YES}}


@pytest.fixture(scope="module")
async def http():
    async with http_of(shop(auth=plain_auth(), secret_keys=[OLD_KEY])) as http:
        yield http


@pytest.fixture
async def ada(http):
    return await peer_of(http, headers=bearer("ada"))


async def test_state_survives_a_new_token_and_another_order_of_arguments(http, ada):
    asked = await ada.call("buy", {"item": "tea", "count": 2})
    refreshed = await peer_of(http, headers=bearer("ada+more"))

    answer = await refreshed.call("buy", {"count": 2, "item": "tea"}, **agreeing(asked))

    assert text_of(answer) == "paid 5"


@pytest.mark.parametrize(
    ("user", "tool", "item"),
    [("bob", "buy", "tea"), ("ada", "sell", "tea"), ("ada", "buy", "gold")],
)
async def test_state_is_bound_to_its_caller_and_its_call(http, ada, user, tool, item):
    asked = await ada.call("buy", {"item": "tea"})
    other = await peer_of(http, headers=bearer(user))

    error = (await other.call(tool, {"item": item}, **agreeing(asked)))["error"]

    assert error["code"] == -32602
    assert "another call or another caller" in error["message"]


async def test_state_expires(ada, monkeypatch):
    asked = await ada.call("buy")
    monkeypatch.setattr(state, "time", lambda: time.time() + 601)

    assert "expired" in (await ada.call("buy", **agreeing(asked)))["error"]["message"]


async def test_altered_or_malformed_state_and_answers_are_refused(ada):
    sound = agreeing(await ada.call("buy"))
    sealed = sound["requestState"]
    faults = [
        *({"requestState": each} for each in (sealed[:-2], sealed + "A", "", "v1.é", 7, {})),
        *({"inputResponses": each} for each in ([], "yes", {"pay": 1}, {"pay": {"action": []}})),
    ]

    for fault in faults:
        assert (await ada.call("buy", **sound | fault))["error"]["code"] == -32602, fault


async def test_an_answer_to_a_question_that_was_never_asked_does_not_count(ada):
    answer = await ada.call("buy", inputResponses={"pay": YES})

    assert list(answer["result"]["inputRequests"]) == ["pay"]


async def test_a_question_whose_text_has_changed_is_asked_again(ada, monkeypatch):
    asked = await ada.call("buy", {"item": "tea"})
    monkeypatch.setitem(PRICES, "tea", 500)

    again = await ada.call("buy", {"item": "tea"}, **agreeing(asked))

    assert again["result"]["inputRequests"]["pay"]["params"]["message"] == "Pay 500?"
    assert text_of(await ada.call("buy", {"item": "tea"}, **agreeing(again))) == "paid 500"


async def test_only_the_missing_answers_are_asked_for_again(ada):
    asked = await ada.call("both")
    again = await ada.call("both", **agreeing(asked, "two"))

    assert list(asked["result"]["inputRequests"]) == ["one", "two"]
    assert list(again["result"]["inputRequests"]) == ["one"]
    assert text_of(await ada.call("both", **agreeing(again, "one"))) == "(True, True)"


async def test_a_read_that_depends_on_an_answer_is_not_cached(ada):
    [asked] = await ada.all("resources/read", {"uri": Secret.uri})
    [read] = await ada.all("resources/read", {"uri": Secret.uri} | agreeing(asked))

    assert read["result"]["ttlMs"] == 0


async def test_a_missing_capability_is_a_400(http):
    peer = await peer_of(http, headers=bearer("ada"), capabilities={"elicitation": {"url": {}}})

    response = await peer.post("tools/call", {"name": "buy"})

    assert (response.status_code, response.json()["error"]["code"]) == (400, -32021)


async def test_another_worker_with_a_newer_key_opens_the_state(ada):
    asked = await ada.call("buy")
    async with http_of(shop(auth=plain_auth(), secret_keys=[NEW_KEY, OLD_KEY])) as ada.http:
        assert text_of(await ada.call("buy", **agreeing(asked))) == "paid 5"


async def test_without_secret_keys_one_worker_serves_and_another_names_the_setting():
    async with http_of(shop()) as first, http_of(shop()) as second:
        here, there = await peer_of(first), await peer_of(second)
        answer = agreeing(await here.call("buy"))

        assert text_of(await here.call("buy", **answer)) == "paid 5"
        assert "secret_keys" in (await there.call("buy", **answer))["error"]["message"]


@pytest.mark.parametrize("keys", [["short"], OLD_KEY])
def test_weak_secret_keys_stop_start_up(keys):
    with pytest.raises(DeclarationError, match="secret_keys must be a list"):
        shop(secret_keys=keys)
