"""Putting a call's questions to the client as server requests, on the call's own stream.

The answer is a POST of its own, which may land on any worker. It comes back over the bus.
"""

import asyncio
import secrets
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST

from mcp_core.asking import Interview
from mcp_core.asking.interview import ANSWER_SECONDS, Answer
from mcp_core.auth.gate import has_expired
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.legacy.revisions import older_request
from mcp_core.legacy.sessions import Session
from mcp_core.live.streams import Stream, token_holds
from mcp_core.reports import CallCancelled
from mcp_core.transport.reply import event

_LONGEST_ID = 64


class _Response(msgspec.Struct):
    answer: Answer
    scopes: frozenset[str]
    """Those of the token that it came with."""


async def put_questions(ctx: RequestContext) -> Interview:
    """Ask what the last run left open, and return the interview for the next."""
    assert ctx.interview is not None
    live, record = ctx.server.live, ctx.interview.record()
    responses: dict[str, _Response] = {}

    def cancel() -> None:
        ctx.cancelled = True
        stream.end()

    with live.streams.hold(ctx, outlives_expiry=True) as stream, ExitStack() as stack:
        stack.callback(asyncio.get_running_loop().call_later(ANSWER_SECONDS, stream.end).cancel)
        live.sessions.waiting[ctx] = cancel
        stack.callback(live.sessions.waiting.pop, ctx)
        if ctx.reports is not None:
            await ctx.reports.flush()
        while len(responses) < len(ctx.interview.open) and not stream.is_ended:
            await _ask_the_rest(stream, responses)
        is_allowed = await _is_still_allowed(ctx, responses.values())
    if ctx.cancelled:
        raise CallCancelled
    if not is_allowed:
        why = "The call's access token is no longer known to be valid"
    elif stream.is_ended:
        why = "The server is stopping" if live.streams.is_closing else "No answer came in time"
    else:
        return Interview(record, {key: each.answer for key, each in responses.items()})
    raise ProtocolError(f"{why}, so the operation did not go ahead. Call again.", INTERNAL_ERROR)


async def pass_on_answer(ctx: RequestContext, session: Session, message: dict[str, Any]) -> None:
    live, asked = ctx.server.live, ctx.id
    if type(asked) is not str or len(asked) > _LONGEST_ID:
        return
    if not (asked.startswith(live.sessions.worker) or live.config.redis_url or live.config.bus):
        problem = "This worker did not ask that. Several workers need MCPPlugin's redis_url."
        raise ProtocolError(problem, INVALID_REQUEST, status=400)
    # An error is how a client reports that its user turned a request down, or never saw it.
    answer = result if type(result := message.get("result")) is dict else {"action": "cancel"}
    response = _Response(answer, frozenset(ctx.token.scopes if ctx.token else ()))
    live.bus.publish(_topic(session.key, asked), msgspec.json.encode(response))


async def _ask_the_rest(stream: Stream, responses: dict[str, _Response]) -> None:
    """Wait for the missing answers. If the stream ends or the bus has a gap, withdraw instead.

    No client sends an answer twice, so one that a gap may have swallowed has to be asked for again.
    """
    ctx, live = stream.ctx, stream.ctx.server.live
    assert ctx.interview is not None and ctx.session is not None
    missing = {key: each for key, each in ctx.interview.open.items() if key not in responses}
    ids = {key: f"{live.sessions.worker}-{secrets.token_hex(12)}" for key in missing}
    requests = [
        event({"jsonrpc": "2.0", "id": ids[key]} | older_request(request, ctx.revision, ids[key]))
        for key, request in missing.items()
    ]

    def hear(key: str, message: bytes | None) -> None:
        if message is not None and key in missing:
            del missing[key]
            responses[key] = msgspec.json.decode(message, type=_Response)
        if message is None or not missing:
            stream.wake()

    with ExitStack() as stack:
        for key in ids:
            topic = _topic(ctx.session.key, ids[key])
            stack.callback(live.bus.subscribe(topic, partial(hear, key)))
        await ctx.reply.emit(b"".join(requests))
        await stream.wait()
    for key in missing:
        await ctx.reply.notify("notifications/cancelled", {"requestId": ids[key]})


async def _is_still_allowed(ctx: RequestContext, responses: Iterable[_Response]) -> bool:
    """Whether the handler may run again with the token that the call came with.

    That token may expire while the user thinks. Then the answers must have brought one as good.
    """
    if ctx.token is None or await token_holds(ctx):
        return True
    scopes = ctx.token.scopes
    return has_expired(ctx.token) and all(each.scopes.issuperset(scopes) for each in responses)


def _topic(session: str, id: str) -> str:
    return f"answer/{session}/{id}"
