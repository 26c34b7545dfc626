"""A direct way to an endpoint to which the app adds nothing."""

from collections.abc import Awaitable
from typing import Any

from litestar import Litestar
from litestar.types import ASGIApp, Receive, Send


def add_shortcut(app: Litestar, path: str, admission: ASGIApp) -> None:
    """Spare requests Litestar's routing and exception layers, which are a tenth of a small call.

    Any middleware or guard over the endpoint rules this out. A route that a tool calls is always
    reached through the whole app.
    """
    usual = app.asgi_handler
    if "{" in path or getattr(usual, "app", None) is not app.asgi_router:
        return
    routed, handler, *_ = app.asgi_router.handle_routing(path=path, method="POST")
    has_middleware = routed is not admission
    if has_middleware or handler.resolve_guards():
        return

    def choose(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["path"] != path or scope.get("method") != "POST" or scope.get("root_path"):
            return usual(scope, receive, send)
        scope.update(route_handler=handler, path_template=path, path_params={})
        return admission(scope, receive, send)

    app.asgi_handler = choose
