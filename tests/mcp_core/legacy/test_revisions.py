from typing import Literal

import pytest
from mcp_types import ResourceLink
from msgspec import Struct

from mcp_core import Prompt, PromptMessage, Resource, Tool
from tests.support.streams import peer_of, text_of
from tests.support.wire import MODERN, REVISIONS, http_of, mcp_app

_, NOVEMBER, JUNE, MARCH = REVISIONS
LINK = ResourceLink(name="Plan", uri="app://plans/7")


class Toppings(Struct):
    toppings: list[Literal["ham", "egg"]]


class Link(Tool):
    async def call(self):
        return [LINK]


class Linked(Prompt):
    async def call(self):
        return [PromptMessage("user", LINK)]


class Plan(Resource):
    uri = "app://plans/{id}"

    async def read(self, id: int) -> str | None:
        return "plan" if id == 7 else None


class Ask(Tool):
    async def call(self, kind: str) -> None:
        titled = {"type": "string", "oneOf": [{"const": "r", "title": "Red"}]}
        await {
            "url": self.ctx.elicit("Go.", url="https://pay.example"),
            "titled": self.ctx.elicit("Pick.", {"type": "object", "properties": {"hue": titled}}),
            "several": self.ctx.elicit("Pick.", Toppings),
        }[kind]


@pytest.fixture(scope="module")
async def http():
    async with http_of(mcp_app(primitives=[Link, Linked, Plan, Ask])) as http:
        yield http


async def first_message(peer, kind):
    async with peer.stream("tools/call", {"name": "ask", "arguments": {"kind": kind}}) as messages:
        return await anext(messages)


@pytest.mark.parametrize("revision", REVISIONS)
async def test_every_result_fits_its_revision(http, revision):
    peer = await peer_of(http, revision)
    completion = {"ref": {"type": "ref/resource", "uri": Plan.uri}}
    requests = {
        "tools/list": {},
        "prompts/list": {},
        "resources/list": {},
        "resources/templates/list": {},
        "resources/read": {"uri": "app://plans/7"},
        "completion/complete": completion | {"argument": {"name": "id", "value": ""}},
    }

    for method, params in requests.items():
        [answer] = await peer.all(method, params)
        assert ("resultType" in answer["result"]) == (revision == MODERN)
        assert revision == MODERN or "ttlMs" not in answer["result"]


@pytest.mark.parametrize("revision", REVISIONS)
async def test_a_missing_resource_has_its_revisions_code(http, revision):
    [answer] = await (await peer_of(http, revision)).all("resources/read", {"uri": "app://plans/8"})

    assert answer["error"]["code"] == (-32602 if revision == MODERN else -32002)


async def test_a_resource_link_is_text_for_the_revision_that_has_none(http):
    march, june = await peer_of(http, MARCH), await peer_of(http, JUNE)

    [prompt] = await march.all("prompts/get", {"name": "linked"})

    assert text_of(await march.call("link")) == "Plan: app://plans/7"
    assert prompt["result"]["messages"][0]["content"]["text"] == "Plan: app://plans/7"
    assert (await june.call("link"))["result"]["content"][0]["type"] == "resource_link"


@pytest.mark.parametrize(
    ("revision", "kind"), [(JUNE, "url"), (JUNE, "several"), (MARCH, "url"), (MARCH, "titled")]
)
async def test_a_question_that_a_revision_cannot_express_is_an_error(http, revision, kind):
    assert (await first_message(await peer_of(http, revision), kind))["error"]["code"] == -32021


async def test_a_url_question_has_the_id_that_its_revision_requires(http):
    assert (await first_message(await peer_of(http, NOVEMBER), "url"))["params"]["elicitationId"]


async def test_titled_choices_take_their_older_spelling(http):
    params = (await first_message(await peer_of(http, JUNE), "titled"))["params"]

    assert "mode" not in params
    assert params["requestedSchema"]["properties"]["hue"] == {
        "type": "string",
        "enum": ["r"],
        "enumNames": ["Red"],
    }
