"""The verified caller, and the guard that asks for scopes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from litestar.connection import ASGIConnection
from litestar.exceptions import ImproperlyConfiguredException
from litestar.handlers import BaseRouteHandler
from litestar.types import Guard
from mcp.server.auth.provider import AccessToken

from mcp_core.auth.challenges import InsufficientScopeError, scope_set
from mcp_core.auth.gate import TOKEN_KEY, gate_of, unauthorized

ENDPOINT_OPT = "mcp_endpoint_route"


def verified_token(connection: ASGIConnection[Any, Any, Any, Any]) -> AccessToken | None:
    """The caller's token, with implied scopes. Requests share the object: do not change it."""
    scope: Mapping[str, Any] = connection.scope
    return scope.get(TOKEN_KEY)


def require_scopes(*scopes: str) -> Guard:
    """A guard that admits a token with all of `scopes`, over REST and over MCP alike."""
    if not scopes:
        raise ImproperlyConfiguredException("require_scopes() needs at least one scope.")
    return _ScopeGuard(scope_set(scopes, "require_scopes"))


def scopes_of(guards: Iterable[object]) -> frozenset[str]:
    """Every scope that the `require_scopes` among `guards` ask for."""
    return frozenset().union(*(guard.scopes for guard in guards if isinstance(guard, _ScopeGuard)))


@dataclass(frozen=True, slots=True)
class _ScopeGuard:
    scopes: frozenset[str]

    async def __call__(
        self, connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler
    ) -> None:
        token = verified_token(connection)
        if token is not None and self.scopes.issubset(token.scopes):
            return
        if handler.opt.get(ENDPOINT_OPT):
            return  # the operation that is called has this guard too, and knows all that it needs
        needed = self.scopes | scopes_of(handler.resolve_guards())
        if token is None:
            raise unauthorized(connection, scopes=needed)
        error = InsufficientScopeError(needed)
        if gate := gate_of(connection.scope):
            error.headers = gate.challenge(connection.scope, error).headers
        raise error
