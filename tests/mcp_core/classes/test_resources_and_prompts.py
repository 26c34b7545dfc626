from datetime import date
from typing import Annotated, Literal

import mcp_types as types
import pytest
from mcp import MCPError
from mcp.server.mcpserver import Image
from msgspec import Meta, Struct

from mcp_core import DeclarationError, Prompt, PromptMessage, Resource, argument, require_scopes
from mcp_core.testing import get_prompt, mcp_client, read_resource
from tests.support.classes import catalog_with, definition_of
from tests.support.wire import mcp_app


class Room(Struct):
    id: int


class DayResource(Resource):
    uri = "days://{id}/{day}{?view,full}"

    def read(self, id: int, day: date, view: Literal["list", "map"] = "list", full: bool = False):
        return repr((id, day, view, full))


def reading(annotation, value, **members):
    def read(self) -> annotation:
        return value

    return type("Page", (Resource,), {"uri": "app://page", "read": read} | members)


async def test_a_templates_variables_reach_read_as_typed_keywords():
    assert definition_of(DayResource)["uriTemplate"] == DayResource.uri
    result = await read_resource(DayResource, "days://7/2031-05-01?full=true")
    assert result.text == repr((7, date(2031, 5, 1), "list", True))
    wrong = await read_resource(DayResource, "days://seven/2031-05-01")
    assert (wrong.error.code, wrong.text) == (
        -32602,
        'Invalid arguments. id: must be an integer, not "seven".',
    )


async def test_an_exploded_variable_is_a_list():
    class Path(Resource):
        uri = "tree://root{/steps*}{?after}"

        def read(self, steps: list[int], after: str | None):
            return [steps, after]

    assert (await read_resource(Path, {"steps": [1, 2]})).structured_content == [[1, 2], None]


@pytest.mark.parametrize(
    ("annotation", "value", "mime_type", "content"),
    [
        (str, "hi", "text/plain", "hi"),
        (dict[str, int], {"a": 1}, "application/json", '{"a":1}'),
        (list[int], [], "application/json", "[]"),
        (Room, Room(1), "application/json", '{"id":1}'),
        (bytes, b"\xff", "application/octet-stream", "/w=="),
    ],
)
async def test_a_value_implies_its_mime_type_unless_one_is_declared(
    annotation, value, mime_type, content
):
    for members in ({}, {"mime_type": "text/x-mine"}):
        resource = reading(annotation, value, **members)
        [item] = (await read_resource(resource)).result.contents
        assert (item.blob if annotation is bytes else item.text) == content
        expected = members.get("mime_type", mime_type)
        assert item.mime_type == definition_of(resource)["mimeType"] == expected


async def test_a_resource_can_return_the_sdks_contents_or_an_image():
    parts = [types.TextResourceContents(uri=f"app://{n}", text=n) for n in "ab"]
    assert (await read_resource(reading(list[types.TextResourceContents], parts))).text == "a\nb"
    [image] = (await read_resource(reading(Image, Image(data=b"x")))).result.contents
    assert image.mime_type == "image/png"


async def test_none_is_not_found():
    assert (await read_resource(reading(Room | None, None), mode="legacy")).error.code == -32002


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"uri": "days://{id}"}, "Put {day} in the `uri`"),
        ({"uri": "days://{id}/{day}/{hour}"}, "the variable 'hour'"),
        ({"uri": "days://{id}/{day}", "complete": {"di": print}}, "`complete` names 'di'"),
        ({"uri": "days://{id}/{day}", "complete": {"id": lambda self, text: []}}, "plain func"),
    ],
)
def test_a_template_that_does_not_fit_stops_start_up(members, said):
    with pytest.raises(DeclarationError, match=said):
        catalog_with(type("Wrong", (DayResource,), members))


class SummaryPrompt(Prompt):
    """Sum something up."""

    arguments = [argument("topic", required=True, title="Topic", description="What about.")]

    def call(self, topic, words: Annotated[int, Meta(title="Words")] | None = None) -> str:
        return f"{topic} in {words!r}"


def test_a_prompts_arguments_have_required_title_and_description():
    assert definition_of(SummaryPrompt)["arguments"] == [
        {"name": "topic", "title": "Topic", "description": "What about.", "required": True},
        {"name": "words", "title": "Words", "required": False},
    ]


@pytest.mark.parametrize(("typed", "text"), [("50", "tea in 50"), ("", "tea in None")])
async def test_a_prompts_arguments_are_typed_and_an_empty_field_is_absent(typed, text):
    assert (await get_prompt(SummaryPrompt, {"topic": "tea", "words": typed})).text == text


async def test_a_prompt_returns_messages():
    class Chat(Prompt):
        async def call(self):
            return [
                "Hello",
                PromptMessage("assistant", "Hi"),
                Image(data=b"x"),
                {"role": "assistant", "content": "Nice"},
                types.PromptMessage(role="user", content=types.TextContent(text="Thanks")),
            ]

    result = await get_prompt(Chat)
    assert [message.role for message in result.result.messages] == [
        *["user", "assistant"] * 2,
        "user",
    ]
    assert (result.text, result.blob) == ("Hello\nHi\nNice\nThanks", b"x")


async def test_literals_and_functions_complete_arguments_under_the_classs_guards():
    class Days(DayResource):
        uri = DayResource.uri
        guards = [require_scopes("days")]
        complete = {"day": lambda typed, others: [f"{typed}-{others['id']}"]}

    app = mcp_app(primitives=[Days])
    reference = types.ResourceTemplateReference(uri=Days.uri)

    async def values(client, name, typed):
        result = await client.complete(reference, {"name": name, "value": typed}, {"id": "7"})
        return result.completion.values

    async with mcp_client(app, scopes=["days"]) as client, mcp_client(app) as stranger:
        assert await values(client, "view", "m") == ["map"]
        assert await values(client, "day", "2031") == ["2031-7"]
        with pytest.raises(MCPError, match="token"):
            await values(stranger, "day", "")


async def test_a_role_that_the_protocol_lacks_is_reported_on_the_server():
    class RulesPrompt(Prompt):
        async def call(self) -> PromptMessage:
            return PromptMessage("system", "Be brief.")

    with pytest.raises(TypeError, match="the user's or the assistant's"):
        await get_prompt(RulesPrompt)
