"""Litestar routes and plain classes, served over MCP."""

from mcp_core.asking import DeclinedError, Question, Root
from mcp_core.auth import (
    BearerAuth,
    ChallengeError,
    InsufficientScopeError,
    IntrospectionVerifier,
    JWTVerifier,
    OAuth,
    require_scopes,
    unauthorized,
    verified_token,
)
from mcp_core.bus import Bus, MemoryBus, RedisBus
from mcp_core.catalog import Entry
from mcp_core.classes import Argument, Prompt, Resource, Tool, argument, arguments_from, rescue_from
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError, NotFoundError, PublicError
from mcp_core.limits import Limits
from mcp_core.options import Card, Icon, mcp_options
from mcp_core.plugin import MCPPlugin
from mcp_core.results import PromptMessage
from mcp_core.routes import prompt
from mcp_core.subscriptions import Watcher, notify, self_published, watch, watch_model

__all__ = [
    "Argument",
    "BearerAuth",
    "Bus",
    "Card",
    "ChallengeError",
    "DeclarationError",
    "DeclinedError",
    "Entry",
    "Icon",
    "InsufficientScopeError",
    "IntrospectionVerifier",
    "JWTVerifier",
    "Limits",
    "MCPPlugin",
    "MemoryBus",
    "NotFoundError",
    "OAuth",
    "Prompt",
    "PromptMessage",
    "PublicError",
    "Question",
    "RedisBus",
    "RequestContext",
    "Resource",
    "Root",
    "Tool",
    "Watcher",
    "argument",
    "arguments_from",
    "mcp_options",
    "notify",
    "prompt",
    "require_scopes",
    "rescue_from",
    "self_published",
    "unauthorized",
    "verified_token",
    "watch",
    "watch_model",
]
