"""Litestar routes and plain classes, served over MCP."""

from mcp_core.auth import OAuth, require_scopes
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError, NotFoundError, PublicError
from mcp_core.limits import Limits
from mcp_core.options import Card, Icon, mcp_options
from mcp_core.plugin import MCPPlugin
from mcp_core.results import PromptMessage

__all__ = [
    "Card",
    "DeclarationError",
    "Icon",
    "Limits",
    "MCPPlugin",
    "NotFoundError",
    "OAuth",
    "PromptMessage",
    "PublicError",
    "RequestContext",
    "mcp_options",
    "require_scopes",
]
