"""One request, as hooks, routes and classes see it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from litestar.connection import ASGIConnection
from litestar.types import Scope
from mcp.server.auth.provider import AccessToken

from mcp_core.auth import TOKEN_KEY
from mcp_core.caller import identify

if TYPE_CHECKING:
    from mcp_core.catalog import Entry
    from mcp_core.server import Server
    from mcp_core.transport.reply import Reply

CONTEXT_KEY = "mcp_context"
"""Where an in-process request's scope holds the context of the call that made it."""


class RequestContext:
    """The caller and the call. Each request has its own."""

    # The defaults sit on the class, so that a request pays only for what it sets.
    context: Mapping[str, Any] = MappingProxyType({})
    """What the plugin's `context` hook returned."""
    id: int | str | None = None
    method: str = ""
    params: Mapping[str, Any] = MappingProxyType({})
    revision: str = ""
    client_capabilities: Mapping[str, Any] = MappingProxyType({})
    chosen_locale: str | None = None
    entry: "Entry | None" = None
    """What is being run."""

    def __init__(
        self, server: "Server", scope: Scope, headers: Mapping[str, str], reply: "Reply"
    ) -> None:
        self.server = server
        self.scope = scope
        self.headers = headers
        """The HTTP headers, by lower-case name."""
        self.reply = reply

    @property
    def token(self) -> AccessToken | None:
        """The verified token."""
        return self.scope.get(TOKEN_KEY)  # type: ignore[return-value]

    @property
    def user(self) -> Any:
        """The token's subject, or the user that the app's own middleware found, or None."""
        return self.scope.get("user")

    @property
    def caller(self) -> str | None:
        """A stable name for the user and the client together, or None for a stranger."""
        return identify(self.scope, self.headers)

    @property
    def locale(self) -> str:
        wanted = self.chosen_locale or self.headers.get("accept-language")
        return self.server.translations.negotiate(wanted)

    @property
    def connection(self) -> ASGIConnection[Any, Any, Any, Any]:
        """Litestar's view of the HTTP request."""
        return ASGIConnection(self.scope)

    def gettext(self, text: str) -> str:
        """`text` in this request's locale."""
        return self.server.translations.gettext(self.locale, text)
