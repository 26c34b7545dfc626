"""Bearer tokens for the REST API, which is a protected resource of its own."""

from litestar import Litestar
from litestar.config.app import AppConfig
from litestar.plugins import InitPlugin
from litestar.types import ASGIApp, Receive, Scope, Send
from litestar.utils import join_paths

from mcp_core.auth.config import OAuth
from mcp_core.auth.gate import TOKEN_KEY, Gate
from mcp_core.auth.location import trimmed
from mcp_core.auth.scopes import ENDPOINT_OPT

PUBLIC_OPT = "exclude_from_auth"  # the key that Litestar's own authentication middleware honours


class BearerAuth(InitPlugin):
    """Asks for an access token on every route under `path`, and publishes the API's metadata.

    MCP endpoints are left to their own check, and a route with `opt={"exclude_from_auth": True}`
    stays public. A tool call arrives with the caller that its endpoint verified.

    Args:
        oauth: The configuration, whose `resource` is the public URL of `path`.
        path: Where the API is, without the app's own `Litestar(path=...)`.
    """

    def __init__(self, oauth: OAuth, path: str = "/") -> None:
        self._gate = Gate(oauth, path, path)

    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        """Go first among the middleware, so that the app's own sees the caller."""
        app_config.middleware.insert(0, self._middleware)
        app_config.on_startup.append(self._publish)
        app_config.on_shutdown.append(self._gate.oauth.aclose)
        return app_config

    def _publish(self, app: Litestar) -> None:
        self._gate.publish(app, default=False)

    def _middleware(self, app: ASGIApp) -> ASGIApp:
        async def authenticate(scope: Scope, receive: Receive, send: Send) -> None:
            if TOKEN_KEY not in scope and self._covers(scope):
                values = [value for name, value in scope["headers"] if name == b"authorization"]
                await self._gate.admit(scope, b", ".join(values).decode("latin-1"))
            await app(scope, receive, send)

        return authenticate

    def _covers(self, scope: Scope) -> bool:
        opt = scope["route_handler"].opt
        if opt.get(ENDPOINT_OPT) or opt.get(PUBLIC_OPT):
            return False
        root = trimmed(scope["litestar_app"].path) + self._gate.location.template
        return any(f"{path}/".startswith(f"{root}/") for path in _whole_paths(scope))


def _whole_paths(scope: Scope) -> list[str]:
    """Litestar cuts a mount's own path from the request's, and keeps no record of it."""
    handler = scope["route_handler"]
    if not getattr(handler, "is_mount", False):
        return [scope["path"]]
    above = [getattr(layer, "path", "") for layer in handler.ownership_layers]
    return [join_paths([*above, path, scope["path"]]) for path in handler.paths]
