"""Everything that can be configured. A mistake raises `ValueError` as the object is made."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from app_kit.rates import parse_rate
from app_kit.urls import canonical_url, is_loopback
from mcp_oauth.resources import ProtectedResource

DAY = 86_400
MAX_ACCESS_TOKEN_LIFETIME = DAY  # a replaced signing key is published for this long
_APP_SCHEME = re.compile(r"(?!(http|javascript|data|file)\Z)[a-z][a-z0-9+.-]+")


class User(Struct, frozen=True):
    """Someone who can sign in. `id` becomes `sub`, so it must never change or be reused.

    `scopes` is all that they may be granted. None is every scope.
    """

    id: str
    name: str
    scopes: frozenset[str] | None = None


class UserDirectory(Protocol):
    """An app's own users, in place of the built-in ones."""

    async def authenticate(self, username: str, password: str) -> User | None:
        """The user with these credentials. Take as long for an unknown name as for a known one."""

    async def get(self, user_id: str) -> User | None:
        """The user as they are now, or None if they are gone or disabled."""


class ResourceServer(Struct, frozen=True, kw_only=True):
    """Credentials for introspecting the tokens of some resources, or by default of all."""

    client_id: str
    secret: str
    resources: Sequence[str] | None = None

    def __repr__(self) -> str:
        return f"ResourceServer(client_id={self.client_id!r}, ...)"


class Admission(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Admits the people who meet all of its conditions, and allows them `scopes` (None is all).

    `email` is a verified address, or a domain written `@example.com`. Each of `claims` must equal
    the provider's claim, or be in it if that is a list.
    """

    email: str | None = None
    claims: Mapping[str, str | int | bool] = {}
    everyone: bool = False
    scopes: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not (self.email or self.claims or self.everyone):
            raise ValueError("An admission rule needs `email`, `claims` or `everyone`")
        if self.email is not None and "@" not in self.email:
            raise ValueError("Write an admission rule's `email` as ada@example.com or @example.com")


class OpenIDProvider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A provider to sign in through. It must allow `<our issuer>/oauth/login/<id>/callback`."""

    id: str
    name: str
    issuer: str
    client_id: str
    client_secret: str | None = None
    scopes: Sequence[str] = ("openid", "email", "profile")
    admit: Sequence[Admission] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9-]+", self.id):
            raise ValueError("A provider's `id` needs lower-case letters, digits and hyphens")
        if "openid" not in self.scopes:
            raise ValueError(f"Add `openid` to the scopes of the provider {self.id}")
        _check_issuer(self.issuer)

    def __repr__(self) -> str:
        return f"OpenIDProvider(id={self.id!r}, ...)"


class OAuthConfig(Struct, frozen=True, kw_only=True):
    """The authorization server's configuration. Times are in seconds, and sizes in bytes."""

    issuer: str
    secret_keys: Sequence[str]  # newest first
    resources: Sequence[ProtectedResource]  # the first is the default
    resource_servers: Sequence[ResourceServer] = ()

    # People
    password_login: bool = True
    users: UserDirectory | None = None
    providers: Sequence[OpenIDProvider] = ()

    # Pages
    name: str | None = None  # by default, the first resource's
    templates: Path | None = None
    locales: Path | None = None

    # Clients
    registration: bool = True
    metadata_documents: bool = True
    operator_clients: bool = True
    redirect_schemes: Sequence[str] = ("cursor", "vscode", "vscode-insiders")

    # Lifetimes
    code_lifetime: int = 60
    access_token_lifetime: int = 600
    refresh_token_lifetime: int = 30 * DAY
    refresh_grace: int = 60
    grant_lifetime: int = 90 * DAY
    session_lifetime: int = DAY // 2
    unused_client_lifetime: int = DAY

    # Limits
    max_form_size: int = 32_768
    max_metadata_size: int = 32_768
    registration_rate: str = "1000/hour"
    fetch_rate: str = "60/minute"
    login_rate_per_address: str = "120/10 minutes"
    login_rate_per_account: str = "10/15 minutes"

    def __post_init__(self) -> None:
        _check_issuer(self.issuer)
        if isinstance(self.secret_keys, str) or min(map(len, self.secret_keys), default=0) < 32:
            raise ValueError("`secret_keys` must be a list of secrets of 32 characters or more")
        urls = {canonical_url(resource.url) for resource in self.resources}
        if not urls or len(urls) < len(self.resources):
            raise ValueError("`resources` needs at least one resource, and each URL once")
        for server in self.resource_servers:
            if len(server.secret) < 32:
                raise ValueError(f"The secret of {server.client_id} needs 32 characters or more")
            if unknown := set(map(canonical_url, server.resources or ())) - urls:
                raise ValueError(f"Add {min(unknown)}, of {server.client_id}, to `resources`")
        if len({provider.id for provider in self.providers}) < len(self.providers):
            raise ValueError("Give each provider an `id` of its own")
        if not (self.password_login or self.providers):
            raise ValueError("Nobody could sign in: turn on `password_login`, or add a provider")
        scopes = {scope for resource in self.resources for scope in resource.scopes}
        for provider in self.providers:
            if unknown := {s for rule in provider.admit for s in rule.scopes or ()} - scopes:
                raise ValueError(f"No resource has the scope {min(unknown)}, of {provider.id}")
        if not all(map(_APP_SCHEME.fullmatch, self.redirect_schemes)):
            raise ValueError("`redirect_schemes` is a list of the schemes of apps, like `cursor`")
        if self.access_token_lifetime > MAX_ACCESS_TOKEN_LIFETIME:
            raise ValueError(f"`access_token_lifetime` can be {MAX_ACCESS_TOKEN_LIFETIME} at most")
        for field in self.__struct_fields__:
            _check_field(field, getattr(self, field))

    def __repr__(self) -> str:
        return f"OAuthConfig(issuer={self.issuer!r}, ...)"

    def url(self, endpoint: str) -> str:
        """The public URL of an endpoint, such as `token`. No request header has a part in it."""
        return f"{self.issuer.rstrip('/')}/oauth/{endpoint}"


def _check_field(field: str, value: Any) -> None:
    if field.endswith(("_lifetime", "_size")) and value < 1:
        raise ValueError(f"`{field}` must be 1 or more")
    if field in ("templates", "locales") and value and not Path(value).is_dir():
        raise ValueError(f"`{field}` must name a folder that exists")
    if "_rate" in field:
        try:
            parse_rate(value)
        except ValueError:
            raise ValueError(f"`{field}` must be a rate, such as 10/15 minutes") from None


def _check_issuer(issuer: str) -> None:
    try:
        url = canonical_url(issuer)
    except ValueError as error:
        raise ValueError(f"The issuer {issuer} is wrong: {error}") from None
    if "?" in issuer or not (url.startswith("https:") or is_loopback(url)):
        raise ValueError(f"The issuer {issuer} needs HTTPS or a loopback host, and no query")
