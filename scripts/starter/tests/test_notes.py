from mcp_core.testing import mcp_client
from starter.scopes import WRITE

MILK = {"data": {"text": "Buy milk"}}


async def test_a_note_is_listed_for_its_owner_alone(app):
    async with mcp_client(app, user="ada", scopes=[WRITE]) as ada, mcp_client(app, user="bo") as bo:
        saved = (await ada.call_tool("note_create", MILK)).structured_content
        assert saved["text"] == "Buy milk"
        assert (await ada.call_tool("recent_notes")).structured_content == {"result": [saved]}
        assert (await bo.call_tool("recent_notes")).structured_content == {"result": []}


async def test_saving_needs_the_write_scope(app):
    async with mcp_client(app, user="ada") as reader:
        assert (await reader.call_tool("note_create", MILK)).status == 403
