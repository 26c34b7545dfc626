"""Litestar routes as tools, resources and prompts.

At start-up, `layers` finds the exposed routes and `entries` compiles each one. `calls` shows the
path of a call: `requests`, then `exchange` with the whole app, then `failures` or `answers`.
"""

from mcp_core.routes.compiler import ControllerEndpoint, compile_routes
from mcp_core.routes.preparation import prepare_app
from mcp_core.routes.prompts import prompt

__all__ = ["ControllerEndpoint", "compile_routes", "prepare_app", "prompt"]
