"""Putting a call's questions to the client as server requests, on the call's own stream.

The answer is a POST of its own, which may land on any worker. It comes back over the bus.
"""

import asyncio
import secrets
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST

from mcp_core.asking import Interview
from mcp_core.asking.interview import ANSWER_SECONDS, Answer
from mcp_core.bus import BusUnavailableError
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.legacy.revisions import older_request
from mcp_core.legacy.sessions import Session
from mcp_core.reports import CallCancelled
from mcp_core.transport.reply import event

_LONGEST_ID = 64


async def put_questions(ctx: RequestContext) -> Interview:
    """Ask what the last run left open, and return the interview for the next."""
    assert ctx.interview is not None and ctx.session is not None
    live, record = ctx.server.live, ctx.interview.record()
    ids = {key: f"{live.sessions.worker}-{secrets.token_hex(12)}" for key in ctx.interview.open}
    requests = [
        event({"jsonrpc": "2.0", "id": ids[key]} | older_request(request, ctx.revision, ids[key]))
        for key, request in ctx.interview.open.items()
    ]
    answers: dict[str, Answer] = {}

    def hear(key: str, message: bytes | None) -> None:
        if message is not None:
            answers.setdefault(key, msgspec.json.decode(message))
            stream.wake()

    def cancel() -> None:
        ctx.cancelled = True
        stream.end()

    # The token may expire while the user thinks. The answer has to bring a good one.
    with live.streams.hold(ctx, outlives_token=True) as stream, ExitStack() as stack:
        for key in ids:
            topic = _topic(ctx.session.key, ids[key])
            stack.callback(live.bus.subscribe(topic, partial(hear, key)))
        stack.callback(asyncio.get_running_loop().call_later(ANSWER_SECONDS, stream.end).cancel)
        live.sessions.waiting[ctx] = cancel
        stack.callback(live.sessions.waiting.pop, ctx)
        if ctx.reports is not None:
            await ctx.reports.flush()
        await ctx.reply.emit(b"".join(requests))
        while await stream.wait():
            if len(answers) == len(ids):
                return Interview(record, answers)
        for key in ids.keys() - answers.keys():
            await ctx.reply.notify("notifications/cancelled", {"requestId": ids[key]})
    if ctx.cancelled:
        raise CallCancelled
    why = "The server is stopping" if live.streams.is_closing else "No answer came in time"
    raise ProtocolError(f"{why}, so the operation did not go ahead. Call again.", INTERNAL_ERROR)


async def pass_on_answer(ctx: RequestContext, session: Session, message: dict[str, Any]) -> None:
    live, asked = ctx.server.live, ctx.id
    if type(asked) is not str or len(asked) > _LONGEST_ID:
        return
    if not asked.startswith(live.sessions.worker):
        if not (live.config.redis_url or live.config.bus):
            problem = "This worker did not ask that. Several workers need MCPPlugin's redis_url."
            raise ProtocolError(problem, INVALID_REQUEST, status=400)
        if not await live.bus.healthy():
            raise BusUnavailableError
    # An error is how a client reports that its user turned a request down, or never saw it.
    answer = result if type(result := message.get("result")) is dict else {"action": "cancel"}
    live.bus.publish(_topic(session.key, asked), msgspec.json.encode(answer))


def _topic(session: str, id: str) -> str:
    return f"answer/{session}/{id}"
