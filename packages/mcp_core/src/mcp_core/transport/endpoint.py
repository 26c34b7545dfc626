"""The pipeline, from an admitted request to its reply."""

from typing import Any

from litestar.types import Receive, Scope, Send
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, SERVER_INFO_META_KEY

from mcp_core import legacy
from mcp_core.auth import ChallengeError, Gate, InsufficientScopeError
from mcp_core.context import CONTEXT_KEY, RequestContext
from mcp_core.errors import CrashError, ProtocolError
from mcp_core.methods import METHODS
from mcp_core.transport.envelope import open_envelope
from mcp_core.transport.messages import read_message


class Endpoint:
    def __init__(self, gate: Gate | None) -> None:
        self._gate = gate

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        ctx: RequestContext = scope[CONTEXT_KEY]  # type: ignore[literal-required]
        try:
            if scope["method"] != "POST":  # type: ignore[typeddict-item]
                return await ctx.reply.empty(405, {"allow": "POST"})
            if not (ctx.reply.takes_json or ctx.reply.takes_stream):
                raise ProtocolError(
                    "Accept application/json or text/event-stream.", INVALID_REQUEST, status=406
                )
            message = await read_message(ctx)
            if legacy.is_legacy(ctx):
                await legacy.answer(ctx, message)
            else:
                await _answer(ctx, message)
        except Exception as error:
            await self._fail(ctx, error)

    async def _fail(self, ctx: RequestContext, error: Exception) -> None:
        match await ctx.server.classify(ctx, error):
            case InsufficientScopeError() as lacking if self._gate is not None:
                await ctx.reply.refuse(self._gate.challenge(ctx.scope, lacking))
            case ChallengeError() | InsufficientScopeError() as refusal:
                await ctx.reply.refuse(refusal)
            case ProtocolError() as failure:
                await ctx.reply.error(ctx.id, failure)
            case CrashError() as crash:
                await ctx.reply.error(ctx.id, ProtocolError(str(crash), INTERNAL_ERROR))
            case public:
                await ctx.reply.error(ctx.id, ProtocolError(str(public)))


async def _answer(ctx: RequestContext, message: dict[str, Any]) -> None:
    if ctx.id is None:  # this revision defines no notification over HTTP
        return await ctx.reply.empty(202)
    if not ctx.method:
        raise ProtocolError("This revision has no responses.", INVALID_REQUEST, status=400)
    open_envelope(ctx, message)
    method = METHODS.get(ctx.method)
    if method is None:
        raise ProtocolError(f"Method not found: {ctx.method:.100}", METHOD_NOT_FOUND, status=404)
    result = await ctx.server.dispatch(ctx, method)
    result.setdefault("resultType", "complete")
    result.setdefault("_meta", {})[SERVER_INFO_META_KEY] = ctx.server.info
    await ctx.reply.result(ctx.id, result)
