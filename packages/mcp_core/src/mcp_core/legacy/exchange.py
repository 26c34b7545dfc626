"""Answering a message of an older revision with the newest revision's methods."""

from typing import Any

from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types import (
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    PROTOCOL_VERSION_META_KEY,
    UNSUPPORTED_PROTOCOL_VERSION,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_core.asking import InputRequired
from mcp_core.context import RequestContext
from mcp_core.errors import MissingResourceError, ProtocolError
from mcp_core.legacy.questions import pass_on_answer, put_questions
from mcp_core.legacy.revisions import NEWEST, OLDEST, REVISIONS, drop_links, unaskable, usable
from mcp_core.legacy.sessions import DEFAULT_LOG_LEVEL, SESSION_HEADER, Session
from mcp_core.methods import METHODS, Method, describe_server
from mcp_core.reports import checked_level
from mcp_core.results import Result
from mcp_core.subscriptions import sessions as subscriptions

RESOURCE_NOT_FOUND = -32002


def is_legacy(ctx: RequestContext) -> bool:
    meta = ctx.params.get("_meta")
    if type(meta) is dict and PROTOCOL_VERSION_META_KEY in meta:
        return False
    is_modern = ctx.headers.get(MCP_PROTOCOL_VERSION_HEADER) in MODERN_PROTOCOL_VERSIONS
    return ctx.method == "initialize" or not is_modern


async def answer(ctx: RequestContext, message: dict[str, Any]) -> None:
    if ctx.method == "initialize" and ctx.id is not None:
        await _initialize(ctx)
        return
    session = _join(ctx)
    if ctx.id is not None and ctx.method:
        await ctx.reply.result(ctx.id, await _result(ctx))
        return
    if session is not None and not ctx.method:
        await pass_on_answer(ctx, session, message)
    elif session is not None and ctx.method == "notifications/cancelled":
        ctx.server.live.sessions.cancel(session, ctx.params.get("requestId"))
    await ctx.reply.empty(202)


async def answer_without_body(ctx: RequestContext, http_method: str) -> None:
    """GET opens a session's stream, if there could be anything to send. DELETE ends a session."""
    session = _join(ctx) if http_method in ("GET", "DELETE") and is_legacy(ctx) else None
    resources = ctx.server.catalog.resources.values()
    if session is not None and http_method == "DELETE":
        ctx.server.live.sessions.end(session)
        await subscriptions.forget(ctx, session.key)
        await ctx.reply.empty(200)
    elif session is not None and any(resource.options.subscribe for resource in resources):
        await subscriptions.stream(ctx, session.key)
        await ctx.reply.empty(200)
    else:
        await ctx.reply.empty(405, {"allow": "POST, DELETE" if session else "POST"})


async def _result(ctx: RequestContext) -> Result:
    method = _METHODS.get(ctx.method)
    if method is None:  # with status 200: here, 404 would mean that the session is gone
        raise ProtocolError(f"Method not found: {ctx.method:.100}", METHOD_NOT_FOUND)
    try:
        while True:
            try:
                result = await ctx.server.dispatch(ctx, method)
                break
            except InputRequired:
                pass  # wait outside this block, which would keep the handler's frames alive
            ctx.interview, ctx.params = await put_questions(ctx), ctx.params_as_sent()
            await ctx.server.find_user(ctx)  # the account may have been closed meanwhile
    except ProtocolError as error:
        if isinstance(error, MissingResourceError):
            error.code = RESOURCE_NOT_FOUND
        elif error.code == MISSING_REQUIRED_CLIENT_CAPABILITY:
            error.status = 200  # these clients would show a 400 as a broken connection
        raise
    if "ttlMs" in result:
        del result["ttlMs"], result["cacheScope"]
    if ctx.revision == OLDEST:
        drop_links(result)
    if ctx.reports is not None:
        await ctx.reports.flush()
    return result


def _join(ctx: RequestContext) -> Session | None:
    """Give the context what the handshake agreed. A request needs no session to be answered."""
    session = ctx.session = ctx.server.live.sessions.find(ctx)
    ctx.revision = ctx.headers.get(MCP_PROTOCOL_VERSION_HEADER) or (
        session.revision if session else OLDEST
    )
    if ctx.revision not in REVISIONS:
        data = {"supported": [*MODERN_PROTOCOL_VERSIONS, *REVISIONS], "requested": ctx.revision}
        problem = "Unsupported protocol version"
        raise ProtocolError(problem, UNSUPPORTED_PROTOCOL_VERSION, data, status=400)
    if session is None:
        ctx.log_level = DEFAULT_LOG_LEVEL
    else:
        ctx.reply.hanging_up_cancels = False  # such a client sends `notifications/cancelled`
        declared = session.capabilities
        ctx.client_capabilities = declared if ctx.reply.takes_stream else unaskable(declared)
    return session


async def _initialize(ctx: RequestContext) -> None:
    asked, declared = ctx.params.get("protocolVersion"), ctx.params.get("capabilities", {})
    if type(declared) is not dict:
        raise ProtocolError("The client's capabilities must be an object.")
    ctx.revision = str(asked) if asked in REVISIONS else NEWEST
    ctx.client_capabilities = capabilities = usable(declared, ctx.revision)
    result = await ctx.server.dispatch(ctx, describe_server)
    result |= {"protocolVersion": ctx.revision, "serverInfo": ctx.server.introduce(ctx)}
    session_id = ctx.server.live.sessions.begin(ctx, ctx.revision, capabilities)
    await ctx.reply.result(ctx.id, result, {SESSION_HEADER: session_id})


async def _ping(ctx: RequestContext) -> Result:
    return {}


async def _set_level(ctx: RequestContext) -> Result:
    level = checked_level(ctx.params.get("level"))
    await _session_of(ctx).set_log_level(ctx, level)
    return {}


async def _subscribe(ctx: RequestContext) -> Result:
    return await subscriptions.subscribe(ctx, _session_of(ctx).key)


async def _unsubscribe(ctx: RequestContext) -> Result:
    return await subscriptions.unsubscribe(ctx, _session_of(ctx).key)


def _session_of(ctx: RequestContext) -> Session:
    if not isinstance(ctx.session, Session):
        problem = f"{ctx.method} needs the Mcp-Session-Id that initialize returned."
        raise ProtocolError(problem, INVALID_REQUEST, status=400)
    return ctx.session


_METHODS: dict[str, Method] = METHODS | {
    "ping": _ping,
    "logging/setLevel": _set_level,
    "resources/subscribe": _subscribe,
    "resources/unsubscribe": _unsubscribe,
}
del _METHODS["server/discover"], _METHODS["subscriptions/listen"]
