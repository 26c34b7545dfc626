"""The pipeline, from an admitted request to its reply."""

from asyncio import CancelledError
from typing import Any

from mcp_types import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    LOG_LEVEL_META_KEY,
    METHOD_NOT_FOUND,
    SERVER_INFO_META_KEY,
)
from mcp_types.methods import INPUT_REQUIRED_METHODS

from mcp_core import legacy
from mcp_core.asking import CannotAsk, InputRequired
from mcp_core.auth import ChallengeError, Gate, InsufficientScopeError
from mcp_core.context import RequestContext
from mcp_core.errors import CrashError, ProtocolError
from mcp_core.methods import METHODS
from mcp_core.reports import CallCancelled, checked_level
from mcp_core.subscriptions import RECHECK_KEY
from mcp_core.transport.envelope import open_envelope
from mcp_core.transport.messages import read_message


class Endpoint:
    def __init__(self, gate: Gate | None) -> None:
        self._gate = gate

    async def answer(self, ctx: RequestContext) -> None:
        request: Any = ctx.scope
        reply = ctx.reply
        try:
            if RECHECK_KEY in request:
                await request[RECHECK_KEY](ctx)
            elif request["method"] != "POST":
                await legacy.answer_without_body(ctx, request["method"])
            elif not (reply.takes_json or reply.takes_stream):
                problem = "Accept application/json or text/event-stream."
                raise ProtocolError(problem, INVALID_REQUEST, status=406)
            else:
                message = await read_message(ctx)
                await (legacy.answer if legacy.is_legacy(ctx) else _answer)(ctx, message)
        except CallCancelled:  # it gets no response, but HTTP needs an end
            await reply.emit()
            await reply.empty(202)
        except CannotAsk as refusal:
            await self._fail(ctx, refusal.error)
        except (Exception, CancelledError) as error:
            await self._fail(ctx, error)
        finally:
            reply.is_over = True
            ctx.close()

    async def _fail(self, ctx: RequestContext, error: Exception | CancelledError) -> None:
        failure = await ctx.server.classify(ctx, error)
        if isinstance(failure, InsufficientScopeError) and self._gate is not None:
            failure = self._gate.challenge(ctx.scope, failure)
        match failure:
            case ChallengeError() | InsufficientScopeError() if ctx.reply.is_open:
                await ctx.reply.error(ctx.id, ProtocolError(failure.detail, INVALID_REQUEST))
            case ChallengeError() | InsufficientScopeError():
                await ctx.reply.refuse(failure)
            case ProtocolError():
                await ctx.reply.error(ctx.id, failure)
            case CrashError():
                await ctx.reply.error(ctx.id, ProtocolError(str(failure), INTERNAL_ERROR))
            case _:
                await ctx.reply.error(ctx.id, ProtocolError(str(failure)))


async def _answer(ctx: RequestContext, message: dict[str, Any]) -> None:
    if ctx.id is None:  # this revision defines no notification over HTTP
        await ctx.reply.empty(202)
        return
    if not ctx.method:
        raise ProtocolError("This revision has no responses.", INVALID_REQUEST, status=400)
    open_envelope(ctx, message)
    method = METHODS.get(ctx.method)
    if method is None:
        raise ProtocolError(f"Method not found: {ctx.method:.100}", METHOD_NOT_FOUND, status=404)
    server, params = ctx.server, ctx.params
    if (level := params["_meta"].get(LOG_LEVEL_META_KEY)) is not None:
        ctx.log_level = checked_level(level)
    is_repeated = "requestState" in params or "inputResponses" in params
    if is_repeated and ctx.method in INPUT_REQUIRED_METHODS:
        ctx.interview = server.live.states.resume(ctx)
    try:
        result = await server.dispatch(ctx, method)
    except InputRequired:
        result = server.live.states.suspend(ctx)
    result.setdefault("resultType", "complete")
    result.setdefault("_meta", {})[SERVER_INFO_META_KEY] = server.introduce(ctx)
    if ctx.reports is not None:
        await ctx.reports.flush()
    await ctx.reply.result(ctx.id, result)
