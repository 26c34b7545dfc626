"""Who may call. The MCP endpoint and the REST API each take only the tokens issued for them."""

from dataclasses import replace

from mcp.server.auth.provider import TokenVerifier

from bookings.scopes import DEFAULT_SCOPES, IMPLIED_SCOPES
from bookings.settings import AppSettings
from mcp_core.auth import BearerAuth, IntrospectionVerifier, JWTVerifier, OAuth


def protect(settings: AppSettings, verifier: TokenVerifier | None) -> tuple[OAuth, BearerAuth]:
    """The MCP plugin's `auth`, and the plugin that guards everything under /api."""
    oauth = OAuth(
        resource=f"{settings.public_url}/mcp",
        authorization_servers=[settings.issuer],
        verifier=verifier or _verifier(settings),
        required_scopes=DEFAULT_SCOPES,
        implied_scopes=IMPLIED_SCOPES,
    )
    return (
        replace(oauth, audiences=settings.auth_audiences),
        BearerAuth(replace(oauth, resource=f"{settings.public_url}/api"), path="/api"),
    )


def _verifier(settings: AppSettings) -> TokenVerifier:
    if settings.auth_client_secret:
        return IntrospectionVerifier(
            settings.issuer,
            internal_url=settings.auth_internal_url,
            client_id=settings.auth_client_id,
            client_secret=settings.auth_client_secret,
        )
    return JWTVerifier(
        settings.issuer,
        internal_url=settings.auth_internal_url,
        token_types=settings.auth_token_types,
    )
