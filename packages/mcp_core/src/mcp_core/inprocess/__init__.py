"""The one way into an app from its own process, for tests, `mcp call` and `mcp stdio`.

Each message becomes a request to the app's ASGI endpoint, so middleware, guards and everything
live behave as they do over HTTP.
"""

from mcp_core.inprocess.client import connect
from mcp_core.inprocess.lifespan import running
from mcp_core.inprocess.relay import relay
from mcp_core.inprocess.target import Target, plugin_of, scopes_asked

__all__ = ["Target", "connect", "plugin_of", "relay", "running", "scopes_asked"]
