"""A client, as the rest of the package and Authlib see it."""

import hmac
import re
from dataclasses import dataclass
from typing import Any, Literal

from authlib.oauth2.rfc6749 import ClientMixin
from msgspec import Struct

from mcp_oauth.clients import redirects
from mcp_oauth.credentials import digest

Origin = Literal["registration", "document", "pinned", "operator"]

CLIENT_ID = re.compile(r"[\x21-\x7e]{1,512}")
SECRET_METHODS = ("client_secret_basic", "client_secret_post")
AUTH_METHODS = ("none", *SECRET_METHODS, "private_key_jwt")


class Details(Struct, frozen=True, kw_only=True):
    """What is known of a client, under the names of RFC 7591 where it has them."""

    client_name: str
    token_endpoint_auth_method: str = "none"
    grant_types: tuple[str, ...] = ()
    redirect_uris: tuple[str, ...] = ()
    jwks: dict[str, Any] | None = None
    jwks_uri: str | None = None

    # Only an operator sets these. None is no limit.
    scopes: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    introspects: bool = False  # the tokens of its `resources`


@dataclass(frozen=True)
class Client(ClientMixin):
    """A client. The `get_` and `check_` methods are Authlib's."""

    id: str
    origin: Origin
    details: Details
    secret_hash: bytes | None = None
    fresh_until: int | None = None

    @property
    def is_public(self) -> bool:
        """Whether anyone can claim to be this client."""
        return self.details.token_endpoint_auth_method == "none"

    def may_use(self, resource_url: str) -> bool:
        """Whether a configured resource is within the operator's limit."""
        return self.details.resources is None or resource_url in self.details.resources

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        uris = self.details.redirect_uris
        return uris[0] if len(uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return scope or ""  # narrowed later, once the resource and the user are known

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(redirect_uri, uri) for uri in self.details.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(digest(client_secret), self.secret_hash or b"")

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code" and self.check_grant_type("authorization_code")

    def check_grant_type(self, grant_type: str) -> bool:
        if grant_type == "client_credentials" and self.is_public:
            return False
        return grant_type in self.details.grant_types
