"""An OAuth 2.1 authorization server for Litestar."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mcp_oauth.config import (
    Admission,
    OAuthConfig,
    OpenIDProvider,
    ResourceServer,
    User,
    UserDirectory,
)
from mcp_oauth.resources import ProtectedResource

if TYPE_CHECKING:
    from mcp_oauth.authority import Authority
    from mcp_oauth.errors import RefusedError
    from mcp_oauth.plugin import OAuthPlugin

__all__ = [
    "Admission",
    "Authority",
    "OAuthConfig",
    "OAuthPlugin",
    "OpenIDProvider",
    "ProtectedResource",
    "RefusedError",
    "ResourceServer",
    "User",
    "UserDirectory",
]

# Loaded on first use, so that reading settings imports neither Litestar, Authlib nor SQLAlchemy.
_HEAVY = {"Authority": "authority", "OAuthPlugin": "plugin", "RefusedError": "errors"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HEAVY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(f"{__name__}.{_HEAVY[name]}:{name}")
