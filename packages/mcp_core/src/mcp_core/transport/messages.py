"""Reading one JSON-RPC message from a request's body, within the limits."""

from typing import Any

import msgspec
from litestar.utils.scope.state import CONNECTION_STATE_KEY
from mcp_types import INVALID_REQUEST, PARSE_ERROR

from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.schemas import is_deeper

_decode = msgspec.json.Decoder().decode


async def read_message(ctx: RequestContext) -> dict[str, Any]:
    """A request, a notification or a response. Sets the context's id, method and params."""
    content_type = ctx.headers.get("content-type", "")
    if content_type != "application/json" and not _is_json(content_type):
        raise _invalid("Content-Type must be application/json.", status=415)
    ctx.body = body = await _read_body(ctx)
    depth = ctx.server.config.limits.json_depth
    try:
        message = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ProtocolError(f"Parse error: {error}", PARSE_ERROR, status=400) from None
    except RecursionError:
        raise _too_deep(depth) from None
    if type(message) is not dict:
        raise _invalid("Send one JSON-RPC message as an object. Batches are not supported.")

    if "id" in message:
        if type(message["id"]) not in (int, str):
            raise _invalid("The id must be a string or an integer.")
        ctx.id = message["id"]
    if message.get("jsonrpc") != "2.0":
        raise _invalid('The message must have "jsonrpc": "2.0".')
    if body.count(b"{") + body.count(b"[") > depth and is_deeper(message, depth):
        raise _too_deep(depth)
    if type(method := message.get("method")) is str and method:
        ctx.method = method
    elif "method" in message or ctx.id is None or message.keys().isdisjoint(("result", "error")):
        raise _invalid("The method must be a string.")
    if type(params := message.get("params")) is dict:
        ctx.params = params
    elif params is not None:
        raise _invalid("The params must be an object.")
    return message


async def _read_body(ctx: RequestContext) -> bytes:
    limit = ctx.server.config.limits.request_bytes
    declared = ctx.headers.get("content-length", "")
    size = int(declared) if declared.isdecimal() else 0
    chunks, received = [], 0
    state = ctx.scope["state"].get(CONNECTION_STATE_KEY)
    read = state and state.body  # by a middleware, such as Litestar's logging
    if type(read) is bytes and (size := len(read)) <= limit:
        return read
    while size <= limit and received <= limit:
        event: Any = await ctx.reply.receive()
        if event["type"] != "http.request":
            raise _invalid("The connection closed before the body ended.")
        chunks.append(chunk := event.get("body", b""))
        received += len(chunk)
        if received <= limit and not event.get("more_body"):
            return b"".join(chunks)
    raise ProtocolError(
        f"The request is over {limit} bytes (Limits.request_bytes).", INVALID_REQUEST, status=413
    )


def _is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() == "application/json"


def _too_deep(depth: int) -> ProtocolError:
    return _invalid(f"The JSON is nested over {depth} levels deep (Limits.json_depth).")


def _invalid(message: str, status: int = 400) -> ProtocolError:
    return ProtocolError(message, INVALID_REQUEST, status=status)
