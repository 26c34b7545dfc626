"""Answering a message of an older revision with the newest revision's methods."""

from typing import Any

from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types import METHOD_NOT_FOUND, PROTOCOL_VERSION_META_KEY

from mcp_core.context import RequestContext
from mcp_core.errors import MissingResourceError, ProtocolError
from mcp_core.methods import METHODS, Method, describe_server
from mcp_core.results import Result

REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
RESOURCE_NOT_FOUND = -32002


def is_legacy(ctx: RequestContext) -> bool:
    header = ctx.headers.get(MCP_PROTOCOL_VERSION_HEADER)
    if header is not None and header not in REVISIONS:
        return False
    meta = ctx.params.get("_meta")
    return not (type(meta) is dict and PROTOCOL_VERSION_META_KEY in meta)


async def answer(ctx: RequestContext, message: dict[str, Any]) -> None:
    if ctx.id is None or not ctx.method:
        return await ctx.reply.empty(202)
    ctx.revision = ctx.headers.get(MCP_PROTOCOL_VERSION_HEADER, REVISIONS[-1])
    method = _METHODS.get(ctx.method)
    if method is None:  # with status 200: here, 404 would mean that the session is gone
        raise ProtocolError(f"Method not found: {ctx.method:.100}", METHOD_NOT_FOUND)
    try:
        result = await ctx.server.dispatch(ctx, method)
    except MissingResourceError as error:
        error.code = RESOURCE_NOT_FOUND
        raise
    result.pop("ttlMs", None)
    result.pop("cacheScope", None)
    await ctx.reply.result(ctx.id, result)


async def _initialize(ctx: RequestContext) -> Result:
    asked = ctx.params.get("protocolVersion")
    agreed = asked if asked in REVISIONS else REVISIONS[0]
    return await describe_server(ctx) | {"protocolVersion": agreed, "serverInfo": ctx.server.info}


async def _ping(ctx: RequestContext) -> Result:
    return {}


_METHODS: dict[str, Method] = METHODS | {"initialize": _initialize, "ping": _ping}
del _METHODS["server/discover"]
