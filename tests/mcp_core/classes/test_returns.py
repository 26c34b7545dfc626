from dataclasses import dataclass
from datetime import date
from types import MappingProxyType
from typing import Any, Literal

import mcp_types as types
import pydantic
import pytest
from mcp.server.mcpserver import Audio, Image
from msgspec import Struct

from mcp_core import Icon, PublicError, Tool
from mcp_core.testing import call_tool
from tests.support.classes import catalog_with, definition_of
from tests.support.wire import both_eras, client_of, mcp_app


class Room(Struct, tag=True):
    id: int


class Desk(Struct, tag=True):
    desks: "list[Desk]"


@dataclass
class Floor:
    level: int


class Site(pydantic.BaseModel):
    site_id: int = pydantic.Field(serialization_alias="siteId")


def returning(annotation, value, **members):
    async def call(self) -> annotation:
        return value

    return type("GiveTool", (Tool,), {"call": call} | members)


@pytest.mark.parametrize(
    ("annotation", "value", "text", "structured"),
    [
        (str, "hi", "hi", None),
        (str | None, None, "null", None),
        (Literal["on", "off"], "on", "on", None),
        (Any, None, "Done.", None),
        (None, None, "Done.", None),
        (date, date(2031, 1, 2), "2031-01-02", None),
        (dict[str, int], MappingProxyType({"a": 1}), '{"a":1}', {"a": 1}),
        (dict[str, object], {"a": [1]}, '{"a":[1]}', {"a": [1]}),
        (Floor, Floor(1), '{"level":1}', {"level": 1}),
        (Site, Site(site_id=1), '{"siteId":1}', {"siteId": 1}),
        (Room | Desk, Desk([]), '{"type":"Desk","desks":[]}', {"type": "Desk", "desks": []}),
        (Floor | None, Floor(1), '{"level":1}', {"result": {"level": 1}}),
        (Floor | None, None, "null", {"result": None}),
        (list[Floor], [Floor(1)], '[{"level":1}]', {"result": [{"level": 1}]}),
        (list[str], [], "[]", {"result": []}),
        (int, 3, "3", {"result": 3}),
    ],
)
async def test_a_value_and_its_output_schema_agree(annotation, value, text, structured):
    tool = returning(annotation, value)
    result = await call_tool(tool)  # the official client holds the result to the schema
    assert (result.text, result.structured_content, result.is_error) == (text, structured, False)
    assert ("outputSchema" in definition_of(tool)) == (structured is not None)


async def test_with_no_annotation_a_mapping_is_structured_without_a_schema():
    tool = returning(Any, {"a": 1})
    assert "outputSchema" not in definition_of(tool)
    assert (await call_tool(tool)).structured_content == {"a": 1}


@both_eras
async def test_images_audio_embedded_resources_and_links_are_content(mode):
    note = types.TextResourceContents(uri="app://note", text="A note")
    blocks = [
        "Look:",
        Image(data=b"png"),
        Audio(data=b"wav"),
        types.EmbeddedResource(resource=note),
        types.ResourceLink(uri="app://more", name="more"),
    ]
    tool = returning(list[str | Image | Audio | types.ContentBlock], blocks)
    async with client_of(mcp_app(primitives=[tool]), mode=mode) as client:
        result = await client.call_tool("give")
    kinds = ["text", "image", "audio", "resource", "resource_link"]
    assert [block.type for block in result.content] == kinds
    assert result.structured_content is None


@pytest.mark.parametrize("value", [Image(data=b"abc"), b"abc"])
async def test_one_image_or_bytes_need_no_list(value):
    assert (await call_tool(returning(type(value), value))).blob == b"abc"


async def test_the_sdks_full_result_passes_through():
    full = types.CallToolResult(
        content=[types.TextContent(text="No")],
        structured_content={"why": None},
        is_error=True,
        meta={"a": 1},
    )
    result = await call_tool(returning(types.CallToolResult, full))
    assert (result.text, result.structured_content, result.is_error) == ("No", {"why": None}, True)
    assert result.result.meta["a"] == 1


async def test_a_written_output_schema_is_published_and_kept():
    schema = {"type": "object", "required": ["id"]}
    tool = returning(Any, {"id": 1}, output_schema=schema)
    assert definition_of(tool)["outputSchema"] == schema
    assert (await call_tool(tool)).structured_content == {"id": 1}
    with pytest.raises(TypeError, match="output schema does not allow"):
        await call_tool(returning(Any, {}, output_schema=schema))


async def test_max_bytes_cuts_text_and_refuses_the_rest():
    assert (await call_tool(returning(str, "é" * 9, max_bytes=5))).text.startswith("éé\n\n[Cut")
    for value in (["x" * 50], Image(data=bytes(50))):
        assert "limit of 40 bytes" in (await call_tool(returning(Any, value, max_bytes=40))).text


async def test_a_public_error_is_shown_and_any_other_is_masked(caplog):
    class FailTool(Tool):
        def call(self, public: bool) -> str:
            raise (PublicError if public else ValueError)("the reason")

    async with client_of(mcp_app(primitives=[FailTool])) as client:
        shown, masked = [await client.call_tool("fail", {"public": p}) for p in (True, False)]
    assert (shown.is_error, shown.content[0].text) == (True, "the reason")
    assert masked.is_error
    assert "the reason" not in masked.content[0].text
    assert masked.content[0].text.split()[-1] in caplog.text


def test_class_attributes_describe_the_tool():
    class SendMailTool(Tool):
        """Passed over for the attribute."""

        title, description = "Send", "Send a mail."
        behaviour = ["additive", "open_world"]
        icons = [Icon("https://shop.example/mail.png")]
        toolbox, long_running = "mail", True

        def call(self): ...

    definition = definition_of(SendMailTool)
    assert [definition[key] for key in ("name", "title", "description")] == [
        "send_mail",
        "Send",
        "Send a mail.",
    ]
    assert definition["annotations"]["openWorldHint"]
    assert definition["icons"][0]["src"] == "https://shop.example/mail.png"
    entry = catalog_with(SendMailTool).tools["send_mail"]
    assert (entry.toolbox, entry.is_root, entry.options.long_running) == ("mail", False, True)


@pytest.mark.parametrize("value", [None, "No such floor"])
@pytest.mark.parametrize("annotation", [Floor, list[Floor]])
async def test_a_result_that_a_client_would_reject_is_reported_on_the_server(annotation, value):
    with pytest.raises(TypeError, match="output schema does not allow"):
        await call_tool(returning(annotation, value))
