"""What a request passes before its body is read: host, origin, token, rate, user and guards."""

from typing import Any

from litestar.types import Receive, Send
from mcp_types import INVALID_REQUEST

from app_kit.rates import RateLimiter
from mcp_core.auth import ChallengeError, Gate
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.server import Server
from mcp_core.subscriptions import RECHECK_KEY
from mcp_core.transport.cors import preflight, readable_by
from mcp_core.transport.endpoint import Endpoint
from mcp_core.transport.origins import Origins
from mcp_core.transport.reply import Reply


class Admission:
    def __init__(self, server: Server, gate: Gate | None, rates: RateLimiter) -> None:
        self._endpoint = Endpoint(gate)
        self._server = server
        self._origins = Origins(server.config)
        self._gate = gate
        self._rates = rates
        self._limits = server.config.limits

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        if len(headers) != len(scope["headers"]):
            headers = _joined(scope["headers"])
        reply = Reply(receive, send, headers.get("accept"))
        ctx = RequestContext(self._server, scope, headers, reply)
        try:
            origin = headers.get("origin")
            self._origins.check(headers.get("host", ""), origin)
            if origin is not None:
                reply.send = readable_by(origin, send)
                if scope["method"] == "OPTIONS":
                    await reply.empty(204, preflight(headers))
                    return
            if self._gate is not None:
                await self._gate.admit(scope, headers.get("authorization"))
            if RECHECK_KEY in scope:
                pass  # a subscription's own re-read is not the caller's request
            elif caller := ctx.caller:
                await self._count(caller, self._limits.rate, "rate")
            elif address := ctx.address:
                await self._count(address, self._limits.anonymous_rate, "anonymous_rate")
            if self._server.config.user is not None:
                await self._server.find_user(ctx)
            if (handler := scope["route_handler"]).resolve_guards():
                request = handler.resolve_request_class()(scope, receive, send)
                await handler.authorize_connection(request)
        except ProtocolError as error:
            await reply.error(None, error)
        except ChallengeError as challenge:
            await reply.refuse(challenge)
        else:
            await self._endpoint.answer(ctx)

    async def _count(self, key: str, rate: str | None, setting: str) -> None:
        if rate and (wait := await self._rates.hit(rate, self._server.config.name, key)):
            raise ProtocolError(
                f"Too many requests: the limit is {rate} (Limits.{setting}). Retry in {wait} s.",
                INVALID_REQUEST,
                status=429,
                headers={"retry-after": str(wait)},
            )


def _joined(lines: list[tuple[bytes, bytes]]) -> dict[str, str]:
    """A repeated header is one list (RFC 9110), so no copy can be picked over another."""
    values: dict[str, list[str]] = {}
    for name, value in lines:
        values.setdefault(name.decode(), []).append(value.decode("latin-1"))
    return {name: ("; " if name == "cookie" else ", ").join(all_) for name, all_ in values.items()}
