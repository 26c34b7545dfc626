"""What an app says about its protected resource."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from litestar.exceptions import ImproperlyConfiguredException
from mcp.server.auth.provider import TokenVerifier

from app_kit.urls import canonical_url
from mcp_core.auth.challenges import scope_set


@dataclass(frozen=True, kw_only=True)
class OAuth:
    """Protects a resource with OAuth access tokens.

    Args:
        resource: The public URL of the MCP endpoint, or of the REST API. It is the audience that
            a token must have, and every published URL is derived from it.
        authorization_servers: The issuers to which clients are sent.
        verifier: Any object with the SDK's `verify_token`. With `"app"`, the metadata is
            published but nothing is checked: the app's own guard or middleware decides.
        required_scopes: Every request needs all of them.
        default_scopes: Clients ask for these too when they first sign in.
        implied_scopes: What else a scope grants, as in `{"admin": ["read", "write"]}`.
        audiences: Other names for `resource`, for an issuer that does not put URLs in `aud`.
        allow_missing_audience: Accept a token that states no audience, and so one that its
            issuer meant for any other service.
        resource_name: The name that a client shows.
        resource_documentation: The URL of a page for developers.
        extra_metadata: More fields for the RFC 9728 document.
    """

    resource: str
    authorization_servers: Sequence[str]
    verifier: TokenVerifier | Literal["app"]
    required_scopes: Sequence[str] = ()
    default_scopes: Sequence[str] = ()
    implied_scopes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    audiences: Sequence[str] = ()
    allow_missing_audience: bool = False
    resource_name: str | None = None
    resource_documentation: str | None = None
    extra_metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_url(self.resource, "OAuth(resource=...)")
        for name in ("authorization_servers", "audiences"):
            if isinstance(value := getattr(self, name), str):
                raise ImproperlyConfiguredException(f"OAuth({name}=...) takes a list: [{value!r}].")
        if not self.authorization_servers:
            raise ImproperlyConfiguredException(
                "OAuth(authorization_servers=...) needs the URL of at least one issuer."
            )
        for issuer in self.authorization_servers:
            check_url(issuer, "OAuth(authorization_servers=...)")
        if self.verifier != "app" and not callable(getattr(self.verifier, "verify_token", None)):
            raise ImproperlyConfiguredException(
                "OAuth(verifier=...) needs an object with `async def verify_token(token)`, "
                "such as JWTVerifier(issuer)."
            )
        scope_set(self.required_scopes, "OAuth(required_scopes=...)")
        scope_set(self.default_scopes, "OAuth(default_scopes=...)")
        for scopes in (self.implied_scopes, *self.implied_scopes.values()):
            scope_set(scopes, "OAuth(implied_scopes=...)")
        for name in ("resource", "authorization_servers"):
            if name in self.extra_metadata:
                raise ImproperlyConfiguredException(
                    f"OAuth(extra_metadata=...) cannot hold {name!r}. Use OAuth({name}=...)."
                )

    def with_implied(self, scopes: Iterable[str]) -> list[str]:
        """The scopes, then all that they imply, directly or through one another."""
        granted = list(dict.fromkeys(scopes))
        for scope in granted:
            granted.extend(s for s in self.implied_scopes.get(scope, ()) if s not in granted)
        return granted

    async def aclose(self) -> None:
        """Close the verifier's connections, if it has any."""
        if close := getattr(self.verifier, "aclose", None):
            await close()


def check_url(url: str, place: str) -> None:
    """Stop start-up unless `url` can name a resource or an issuer."""
    try:
        canonical_url(url)
        if "?" in url:
            raise ValueError("it must have no query")
    except ValueError as error:
        raise ImproperlyConfiguredException(f"{place} cannot be {url!r}: {error}.") from None
