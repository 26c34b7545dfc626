"""Running one class, in an app of its own."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from litestar import Litestar
from litestar.di import Provide
from mcp_types import CallToolResult, GetPromptResult, ReadResourceResult

from mcp_core.catalog import Catalog
from mcp_core.classes import Prompt, Resource, Tool
from mcp_core.classes.base import Primitive
from mcp_core.plugin import MCPPlugin
from mcp_core.testing.client import AppClient, as_text, mcp_client
from mcp_core.testing.outcome import Outcome


async def call_tool(
    tool: type[Tool], arguments: Mapping[str, Any] | None = None, **options: Any
) -> Outcome[CallToolResult]:
    """Call one class, in an app of its own.

    `context` stands for the plugin's hook, and `dependencies` for the app's, each a `Provide` or
    a plain value. `locales` is the plugin's. Other options are those of `mcp_client`.
    """
    async with _alone(tool, **options) as (client, catalog):
        return await client.call_tool(next(iter(catalog.tools)), arguments)


async def read_resource(
    resource: type[Resource], uri: str | Mapping[str, Any] | None = None, **options: Any
) -> Outcome[ReadResourceResult]:
    """Read one class, at a URI or with its template's variables. The options are `call_tool`'s."""
    async with _alone(resource, **options) as (client, catalog):
        if not isinstance(uri, str):
            variables = {
                name: [*map(as_text, value)] if isinstance(value, list) else as_text(value)
                for name, value in (uri or {}).items()
            }
            uri = next(iter(catalog.resources.values())).template.expand(variables)
        return await client.read_resource(uri)


async def get_prompt(
    prompt: type[Prompt], arguments: Mapping[str, Any] | None = None, **options: Any
) -> Outcome[GetPromptResult]:
    """Get one class's messages. The options are `call_tool`'s."""
    async with _alone(prompt, **options) as (client, catalog):
        return await client.get_prompt(next(iter(catalog.prompts)), arguments)


# What needs more of the app than the class itself: its files and its watchers.
_DETACHED = {"ui": None, "icons": (), "subscribe": False, "hide": False, "visibility": "both"}


@asynccontextmanager
async def _alone(
    cls: type[Primitive],
    *,
    context: Mapping[str, Any] | None = None,
    dependencies: Mapping[str, Any] | None = None,
    locales: Path | str | None = None,
    **options: Any,
) -> AsyncIterator[tuple[AppClient, Catalog]]:
    if any(getattr(cls, name, plain) != plain for name, plain in _DETACHED.items()):
        own = {k: v for k, v in vars(cls).items() if k in ("name", "uri", "__module__")}
        cls = type(cls.__name__, (cls,), own | _DETACHED)
    plugin = MCPPlugin(
        name="test",
        auth=None,
        primitives=[cls],
        toolboxes=False,
        locales=locales,
        context=lambda _: context or {},
    )
    provided = {name: _provider(each) for name, each in (dependencies or {}).items()}
    app = Litestar(
        plugins=[plugin], dependencies=provided, logging_config=None, openapi_config=None
    )
    async with mcp_client(app, **options) as client:
        yield client, plugin.servers(app)[plugin.path].catalog


def _provider(value: object) -> Provide:
    return value if isinstance(value, Provide) else Provide(lambda: value, sync_to_thread=False)
