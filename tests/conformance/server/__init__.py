"""The server that the official conformance suite expects, written with the public API alone."""

from litestar import Litestar

from mcp_core import MCPPlugin, self_published
from tests.conformance.server.content import Watched


def create_app():
    plugin = MCPPlugin(
        name="conformance",
        auth=None,
        discover=__name__,
        toolboxes=False,
        watchers=[self_published(Watched.uri)],
    )
    return Litestar(plugins=[plugin], logging_config=None)
