"""The protocol's methods, as revision 2026-07-28 has them."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from mcp_types.version import LATEST_MODERN_VERSION

from mcp_core.completion import complete
from mcp_core.context import RequestContext
from mcp_core.errors import (
    CrashError,
    MissingResourceError,
    NotFoundError,
    ProtocolError,
    PublicError,
)
from mcp_core.hooks import settle
from mcp_core.results import Result, error_result
from mcp_core.schemas import name_unknown
from mcp_core.subscriptions import listen
from mcp_core.toolboxes import INSTRUCTIONS
from mcp_core.transport.envelope import check_mirrored_headers

Method: TypeAlias = Callable[[RequestContext], Awaitable[Result]]


async def describe_server(ctx: RequestContext) -> Result:
    """The capabilities and instructions, for `server/discover` and for `initialize`."""
    server, catalog = ctx.server, ctx.server.catalog
    capabilities: dict[str, Any] = {"tools": {}, "logging": {}}
    if catalog.prompts:
        capabilities["prompts"] = {}
    if catalog.resources:
        subscribe = any(entry.options.subscribe for entry in catalog.resources.values())
        capabilities["resources"] = {"subscribe": subscribe}
    if catalog.prompts or catalog.resources:
        capabilities["completions"] = {}
    if any(tool.options.ui for tool in catalog.tools.values()):
        capabilities["extensions"] = {"io.modelcontextprotocol/ui": {}}

    own = server.config.instructions
    parts = [await settle(own(ctx)) if callable(own) else own]
    parts.append(INSTRUCTIONS if server.has_toolboxes else None)
    instructions = "\n\n".join(ctx.gettext(part) for part in parts if part)
    return {"capabilities": capabilities} | ({"instructions": instructions} if instructions else {})


async def discover(ctx: RequestContext) -> Result:
    result = await describe_server(ctx)
    result["supportedVersions"] = [LATEST_MODERN_VERSION]
    return _cacheable(result, ctx.server.config.list_ttl)


async def list_entries(ctx: RequestContext) -> Result:
    page = await ctx.server.listings[ctx.method].page(ctx)
    return _cacheable(page, ctx.server.config.list_ttl)


async def call_tool(ctx: RequestContext) -> Result:
    server = ctx.server
    tool = await server.find(ctx, server.catalog.tools, ctx.params.get("name"), "tool")
    arguments = _arguments(ctx)
    if tool.arguments.mirrors_headers:
        check_mirrored_headers(ctx, tool.arguments.published, arguments)
    try:
        return await server.run(ctx, tool, arguments)
    except (PublicError, CrashError) as error:
        return error_result(str(error))


async def read_resource(ctx: RequestContext) -> Result:
    resource, variables = await ctx.server.find_resource(ctx, ctx.params.get("uri"))
    try:
        result = await ctx.server.run(ctx, resource, variables)
    except NotFoundError as error:
        raise MissingResourceError(ctx.params["uri"], str(error)) from error
    return _cacheable(result, resource.options.cache_ttl if ctx.interview is None else 0)


async def get_prompt(ctx: RequestContext) -> Result:
    server = ctx.server
    prompt = await server.find(ctx, server.catalog.prompts, ctx.params.get("name"), "prompt")
    arguments = _arguments(ctx)
    declared = {argument.name: argument for argument in prompt.arguments}
    if unknown := [name for name in arguments if name not in declared]:
        if server.config.unknown_arguments == "refuse":
            raise ProtocolError(name_unknown(unknown, declared))
        arguments = {name: value for name, value in arguments.items() if name in declared}
    for argument in prompt.arguments:
        if argument.required and arguments.get(argument.name) is None:
            raise ProtocolError(f"Missing required argument {argument.name!r}.")
    return await server.run(ctx, prompt, arguments)


METHODS: dict[str, Method] = {
    "server/discover": discover,
    "tools/list": list_entries,
    "tools/call": call_tool,
    "resources/list": list_entries,
    "resources/templates/list": list_entries,
    "resources/read": read_resource,
    "prompts/list": list_entries,
    "prompts/get": get_prompt,
    "completion/complete": complete,
    "subscriptions/listen": listen,
}


def _arguments(ctx: RequestContext) -> dict[str, Any]:
    arguments = ctx.params.get("arguments")
    if isinstance(arguments, dict):
        return arguments
    if arguments is None:
        return {}
    raise ProtocolError("The arguments must be an object.")


def _cacheable(result: Result, seconds: float) -> Result:
    # Never "public": hooks, guards and the app's middleware can make any answer depend on the
    # caller, and a shared cache would not ask them.
    result["ttlMs"] = int(seconds * 1000)
    result["cacheScope"] = "private"
    return result
