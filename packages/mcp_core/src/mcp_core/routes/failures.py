"""From a response that is no success to the exception that the server sorts."""

from http.client import responses as PHRASES  # noqa: N812

import msgspec
from litestar.exceptions import HTTPException
from litestar.handlers import BaseRouteHandler

from mcp_core.auth import ChallengeError, InsufficientScopeError
from mcp_core.errors import ArgumentError, NotFoundError, ProtocolError, PublicError
from mcp_core.routes.exchange import Exchange

_MAX_CHARACTERS = 4000
_AS_RAISED = (PublicError, ProtocolError, ChallengeError, InsufficientScopeError)
_KINDS = {400: ArgumentError, 404: NotFoundError, 410: NotFoundError, 422: ArgumentError}


class _Refusal(msgspec.Struct, forbid_unknown_fields=True):
    """The body that Litestar makes of an `HTTPException`."""

    status_code: int
    detail: str
    extra: msgspec.Raw = msgspec.Raw()


def check_outcome(exchange: Exchange, handler: BaseRouteHandler, body: bytes) -> None:
    """Raise what the caller should be told or, for a crash, the exception itself."""
    status, error = exchange.status, exchange.error
    if isinstance(error, _AS_RAISED):
        raise error
    if error is not None and not _is_foreseen(error, handler):
        # A handler for every exception cannot know which texts are fit to show. Its status is
        # believed where it plainly tells one failure from another.
        raise refusal(status, "") if 400 < status < 500 else error
    if status >= 500 or not status:
        if error is not None and not isinstance(error, HTTPException):
            raise error
        raise RuntimeError(f"{handler} answered {status or 'nothing'}") from error
    if status >= 400:
        raise refusal(status, _reason(body))


def refusal(status: int, reason: str) -> PublicError:
    line = status_line(status)
    error = _KINDS.get(status, PublicError)(
        f"{line}: {reason}" if reason and reason != PHRASES.get(status) else line
    )
    error.status = status
    return error


def status_line(status: int) -> str:
    return f"{status} {PHRASES.get(status, '')}".rstrip()


def _is_foreseen(error: Exception, handler: BaseRouteHandler) -> bool:
    if isinstance(error, HTTPException):
        return error.status_code < 500
    handled = handler.resolve_exception_handlers()
    kinds = type(error).__mro__
    return any(kind in handled for kind in kinds if kind not in (Exception, BaseException))


def _reason(body: bytes) -> str:
    try:
        known = msgspec.json.decode(body, type=_Refusal)
    except (ValueError, RecursionError):
        text = body[: _MAX_CHARACTERS * 4].decode(errors="replace")
    else:
        text = f"{known.detail} {bytes(known.extra).decode(errors='replace')}"
    return text.strip()[:_MAX_CHARACTERS]
