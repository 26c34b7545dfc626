"""Letting a caller with a verified token past the app's own authentication middleware.

That middleware cannot read the token, which is why the endpoint is exempt from it. A call's
request gets the same exemption and no more: the middleware of routers, controllers and handlers
still runs. Middleware goes by the handler's `opt`, so the app's own is shown a copy of the handler.
"""

from collections.abc import Awaitable
from copy import copy
from functools import cache
from typing import Any

from litestar.config.app import AppConfig
from litestar.handlers import BaseRouteHandler
from litestar.plugins import InitPlugin
from litestar.types import ASGIApp, Receive, Send

from mcp_core.auth import TOKEN_KEY
from mcp_core.auth.rest import PUBLIC_OPT
from mcp_core.auth.scopes import ENDPOINT_OPT
from mcp_core.routes.exchange import EXCHANGE_KEY

_HANDLER_KEY = "mcp_route_handler"


class Exemption(InitPlugin):
    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        if app_config.middleware:
            app_config.middleware = [_exempt, *app_config.middleware, _end_exemption]
        return app_config


def _exempt(app: ASGIApp) -> ASGIApp:
    @cache  # there is at most one for each route
    def exempt_copy(handler: BaseRouteHandler) -> BaseRouteHandler:
        twin = copy(handler)
        twin.opt = {PUBLIC_OPT: True} | handler.opt  # a layer can say False, and keep the check
        return twin

    def exempt(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        if TOKEN_KEY in scope:
            handler = scope["route_handler"]
            if EXCHANGE_KEY in scope or ENDPOINT_OPT in handler.opt:
                scope[_HANDLER_KEY], scope["route_handler"] = handler, exempt_copy(handler)
        return app(scope, receive, send)

    return exempt


def _end_exemption(app: ASGIApp) -> ASGIApp:
    def restore(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        if _HANDLER_KEY in scope:
            scope["route_handler"] = scope.pop(_HANDLER_KEY)
        return app(scope, receive, send)

    return restore
