"""Short ways to expose routes and call them as tools, with the official client."""

from mcp_core import MCPPlugin, mcp_options
from tests.support.wire import mcp_app


def exposed(*handlers, app=None, **plugin):
    """An app whose every route is a tool, listed flat."""
    app = {"opt": mcp_options(), "openapi_config": None} | (app or {})
    return mcp_app(*handlers, app=app, **{"toolboxes": False} | plugin)


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def text_of(outcome):
    return "\n".join(block.text for block in outcome.content if block.type == "text")


async def result(client, tool, /, **arguments):
    """The structured content of a call that succeeds, or else its text."""
    outcome = await client.call_tool(tool, arguments)
    assert not outcome.is_error, text_of(outcome)
    structured = outcome.structured_content
    return text_of(outcome) if structured is None else structured


async def failure(client, tool, /, **arguments):
    """The text of a call that fails."""
    outcome = await client.call_tool(tool, arguments)
    assert outcome.is_error, text_of(outcome)
    return text_of(outcome)


def catalog_of(app, path="/mcp"):
    """Compile the app, as start-up does."""
    return app.plugins.get(MCPPlugin).servers(app)[path].catalog
