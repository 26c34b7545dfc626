"""What classes compile to, without serving them."""

from mcp_core import MCPPlugin
from mcp_core.definitions import define
from tests.support.wire import mcp_app


def catalog_with(*classes, **plugin):
    app = mcp_app(primitives=classes, **plugin)
    return app.plugins.get(MCPPlugin).servers(app)["/mcp"].catalog


def definition_of(cls):
    catalog = catalog_with(cls, toolboxes=False)
    [entry] = [*catalog.tools.values(), *catalog.resources.values(), *catalog.prompts.values()]
    return define(entry, lambda text, key: text)


def properties_of(tool):
    return definition_of(tool)["inputSchema"]["properties"]
