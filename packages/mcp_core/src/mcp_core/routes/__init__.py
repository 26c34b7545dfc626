"""Litestar routes as tools, resources and prompts."""

from collections.abc import Sequence

from litestar import Litestar
from litestar.config.app import AppConfig
from msgspec import Struct

from mcp_core.catalog import Entry, Toolbox
from mcp_core.config import Config


class ControllerEndpoint(Struct, frozen=True, kw_only=True):
    """A controller that is an MCP server of its own."""

    path: str
    """A Litestar path, without the app's own prefix."""
    name: str
    title: str | None
    instructions: str | None
    entries: Sequence[Entry]


def prepare_app(app_config: AppConfig, config: Config) -> None:
    """Add what in-process requests need, before the app is built."""


def compile_routes(
    app: Litestar, config: Config
) -> tuple[list[Entry | Toolbox], list[ControllerEndpoint]]:
    """The global server's share of the app's routes, and the controllers' own servers."""
    return [], []
