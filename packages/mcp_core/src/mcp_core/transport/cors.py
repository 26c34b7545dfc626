"""CORS for an endpoint, whose origins admission has already checked."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any

from litestar import Litestar
from litestar.exceptions import HTTPException
from litestar.types import Message, Receive, Send
from litestar.utils import normalize_path

_READABLE = b"WWW-Authenticate, Mcp-Session-Id, Retry-After"


def preflight(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-max-age": "7200",
    }


def readable_by(origin: str, send: Send) -> Send:
    cors = [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", _READABLE),
        (b"vary", b"Origin"),
    ]

    async def send_with_cors(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *cors]
        await send(message)

    return send_with_cors


def exempt_from_app_cors(app: Litestar, opt_key: str) -> None:
    """Keep the app's `cors_config`, which is a policy for its API, off the routes with `opt_key`.

    It would refuse their preflights and hide their challenges. Its layer runs before routing, so
    it can honour an `opt` only if the handler is looked up for it.
    """
    outermost = app.asgi_handler
    layer: Any = outermost
    while getattr(layer, "config", None) is not app.cors_config:
        if (layer := getattr(layer, "app", None)) is None:
            return  # the app has put a wrapper of its own around it
    layer.exclude_opt_key = opt_key

    def look_up(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        path = normalize_path(scope["path"].removeprefix(scope.get("root_path", "")))
        with suppress(HTTPException):
            handler = app.asgi_router.handle_routing(path=path, method=scope.get("method"))[1]
            if opt_key in handler.opt:
                scope["route_handler"] = handler
        return outermost(scope, receive, send)

    app.asgi_handler = look_up
