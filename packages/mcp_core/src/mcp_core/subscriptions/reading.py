"""Reading a resource as its subscriber, to learn that they may and whether it has changed.

A read is a new request to the subscriber's endpoint, made in this process with their headers. So
the app's middleware, guards and hooks judge it afresh, as they would the client's own.
"""

import asyncio
from collections.abc import Awaitable, Callable
from hashlib import blake2b
from typing import Any, Final

import msgspec
from litestar.exceptions import HTTPException
from litestar.types import Message
from mcp_types import INTERNAL_ERROR

from mcp_core.auth import TOKEN_KEY, ChallengeError, InsufficientScopeError
from mcp_core.catalog import Entry
from mcp_core.context import RequestContext
from mcp_core.errors import (
    Interruption,
    MissingResourceError,
    NotFoundError,
    ProtocolError,
    PublicError,
)
from mcp_core.results import Result, Streamed

RECHECK_KEY: Final = "mcp_recheck"
"""In a read's scope: what the endpoint calls in place of a method. No rate counts it."""

_CONNECTION = ("asgi", "client", "server", "scheme", "http_version", "raw_path", "query_string")
_NOT_REPEATED = (b"content-length", b"transfer-encoding", b"accept", b"origin")


async def read_first(ctx: RequestContext, uri: str) -> bytes:
    """A digest of the resource. It is audited, and fails, as `resources/read` does."""
    return await _as_new_request(ctx, uri, _read_first)


async def read_again(ctx: RequestContext, uri: str) -> bytes:
    """The same with no audit line, span or crash report: a failure is raised as it is."""
    async with asyncio.timeout(ctx.server.config.limits.call_seconds):
        return await _as_new_request(ctx, uri, _read_again)


def lacks_scopes(ctx: RequestContext, entry: Entry) -> bool:
    return ctx.token is not None and not entry.scopes.issubset(ctx.token.scopes)


def is_passing(error: Exception) -> bool:
    """Whether a read's failure says nothing of the resource or of the caller's access to it."""
    status = status_of(error)
    return status >= 500 or status in (408, 423, 425, 429)


def status_of(error: Exception) -> int:
    match error:
        case HTTPException():
            return error.status_code
        case PublicError():
            return error.status or 400
        case ProtocolError():
            return max(error.status, 400)
    return 500


async def _read_first(ctx: RequestContext, uri: str) -> Result:
    entry, variables = await ctx.server.find_resource(ctx, uri)
    try:
        return await ctx.server.run(ctx, entry, variables)
    except NotFoundError as error:
        raise MissingResourceError(uri, str(error)) from error


async def _read_again(ctx: RequestContext, uri: str) -> Result:
    try:
        entry, variables = await ctx.server.find_resource(ctx, uri)
    except MissingResourceError:  # it matched before, so `visible_to` now hides it
        raise ChallengeError(status_code=403) from None
    ctx.entry = entry
    if lacks_scopes(ctx, entry):
        raise InsufficientScopeError(entry.scopes)
    return await entry.invoke(ctx, variables)


async def _as_new_request(
    subscriber: RequestContext, uri: str, read: Callable[[RequestContext, str], Awaitable[Result]]
) -> bytes:
    outcome: bytes | Exception | None = None
    response: Any = {"status": 500}
    has_body = True

    async def answer(ctx: RequestContext) -> None:
        nonlocal outcome
        ctx.method, ctx.params, ctx.revision = "resources/read", {"uri": uri}, subscriber.revision
        try:
            await ctx.server.run_hooks(ctx)
            outcome = _digest(await read(ctx, uri))
        except Exception as error:
            outcome = error
        except Interruption:
            outcome = ProtocolError("A resource that asks a question cannot be subscribed to.")
        await ctx.reply.empty(204)

    async def receive() -> Any:
        nonlocal has_body
        if not has_body:
            await asyncio.Future()
        has_body = False
        return {"type": "http.request", "body": b""}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.update(message)

    scope = _scope_like(subscriber) | {RECHECK_KEY: answer}
    await subscriber.scope["litestar_app"](scope, receive, send)  # type: ignore[arg-type]
    if isinstance(outcome, bytes):
        return outcome
    raise outcome or _refusal(response)


def _scope_like(ctx: RequestContext) -> dict[str, Any]:
    outer: Any = ctx.scope
    root = outer.get("root_path", "")
    headers = [header for header in outer["headers"] if header[0] not in _NOT_REPEATED]
    scope = {key: outer[key] for key in _CONNECTION if key in outer}
    scope |= {
        "type": "http",
        "method": "POST",
        "root_path": root,
        "path": root + outer["path"],  # the router has taken the root off
        "headers": [*headers, (b"accept", b"application/json"), (b"content-length", b"0")],
    }
    if ctx.token is not None and b"authorization" not in dict(headers):
        scope[TOKEN_KEY] = ctx.token  # a caller in this process, who needs no bearer
    return scope


def _refusal(response: Any) -> HTTPException | ProtocolError:
    """What stopped the request before it reached the endpoint."""
    status = response["status"]
    if status not in (401, 403):
        problem = f"The resource could not be read: the app answered {status}. Try again."
        return ProtocolError(problem, INTERNAL_ERROR, status=503, headers={"retry-after": "2"})
    headers = response.get("headers", ())
    challenge = {k.decode(): v.decode("latin-1") for k, v in headers if k == b"www-authenticate"}
    return ChallengeError(status_code=status, headers=challenge)


def _digest(result: Result) -> bytes:
    digest = blake2b(digest_size=16)

    def add_streamed(value: Streamed) -> None:
        for chunk in value.chunks():
            digest.update(chunk)

    digest.update(msgspec.json.encode(result["contents"], enc_hook=add_streamed))
    return digest.digest()
