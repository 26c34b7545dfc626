"""Letting a caller with a verified token past the app's own authentication middleware.

That middleware cannot read the token, so the `user` hook takes over its job, and without the hook
it stands aside for no route. The middleware of routers, controllers and handlers always runs.
Middleware goes by the handler's `opt`, so the app's own is shown a copy of the handler.
"""

from collections.abc import Awaitable, Iterable
from copy import copy
from functools import cache
from typing import Any

from litestar import Litestar
from litestar.config.app import AppConfig
from litestar.handlers import BaseRouteHandler
from litestar.middleware import AbstractAuthenticationMiddleware
from litestar.plugins import InitPlugin
from litestar.security import AbstractSecurityConfig
from litestar.types import ASGIApp, Receive, Send

from mcp_core.auth import TOKEN_KEY
from mcp_core.auth.rest import PUBLIC_OPT
from mcp_core.auth.scopes import ENDPOINT_OPT
from mcp_core.config import Config
from mcp_core.errors import DeclarationError
from mcp_core.routes.exchange import EXCHANGE_KEY

_HANDLER_KEY = "mcp_route_handler"


class Exemption(InitPlugin):
    def __init__(self, config: Config) -> None:
        self._verifies = _verifies(config)
        # Where no token is verified, only a test or a command in this process can bring one.
        self._covers_routes = config.user is not None or not self._verifies

    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        if app_config.middleware:
            self._keys = {PUBLIC_OPT, *_exclusion_keys(app_config.middleware)}
            app_config.middleware = [self._begin, *app_config.middleware, _end]
        return app_config

    def _begin(self, app: ASGIApp) -> ASGIApp:
        @cache  # there is at most one for each route
        def exempt_copy(handler: BaseRouteHandler) -> BaseRouteHandler:
            twin = copy(handler)
            twin.opt = dict.fromkeys(self._keys, True) | handler.opt  # a layer can say False
            return twin

        def begin(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
            handler = scope["route_handler"]
            if ENDPOINT_OPT in handler.opt:
                is_exempt = self._verifies or TOKEN_KEY in scope
            else:
                is_exempt = self._covers_routes and EXCHANGE_KEY in scope and TOKEN_KEY in scope
            if is_exempt:
                scope[_HANDLER_KEY], scope["route_handler"] = handler, exempt_copy(handler)
            return app(scope, receive, send)

        return begin


def _end(app: ASGIApp) -> ASGIApp:
    def end(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        if _HANDLER_KEY in scope:
            scope["route_handler"] = scope.pop(_HANDLER_KEY)
        return app(scope, receive, send)

    return end


def check_user_hook(app: Litestar, config: Config, handler: BaseRouteHandler, place: str) -> None:
    """Say at start-up, and not at each call, that the app's middleware would refuse this route."""
    if config.user is not None or not _verifies(config):
        return
    if any(key not in handler.opt for key in _exclusion_keys(app.middleware)):
        raise DeclarationError(
            place,
            "the app's authentication middleware cannot read an OAuth token. Give MCPPlugin a "
            "`user` hook that returns the app's user for `ctx.token`, or None to refuse. "
            "`user=lambda ctx: ctx.token.subject` admits everybody who has a token.",
        )


def _verifies(config: Config) -> bool:
    return config.auth is not None and config.auth.verifier != "app"


def _exclusion_keys(middleware: Iterable[Any]) -> Iterable[str]:
    """For each authentication middleware of Litestar's kinds, the `opt` key that turns it off."""
    for each in middleware:
        kind, given = getattr(each, "middleware", each), getattr(each, "kwargs", {})
        if isinstance(given.get("config"), AbstractSecurityConfig):
            yield given["config"].exclude_opt_key
        elif isinstance(kind, type) and issubclass(kind, AbstractAuthenticationMiddleware):
            yield given.get("exclude_opt_key") or given.get("exclude_from_auth_key") or PUBLIC_OPT
