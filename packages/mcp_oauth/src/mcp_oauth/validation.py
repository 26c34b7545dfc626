"""Authlib's rules for authorization and token requests, with ours where its defaults are lax.

Authlib is synchronous, so it only judges. What it needs is read before it runs, and what it allows
is written afterwards.
"""

from collections.abc import Collection, Mapping
from typing import Any

from authlib.oauth2 import AuthorizationServer, OAuth2Request
from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    BaseGrant,
    ClientCredentialsGrant,
    InvalidRequestError,
    InvalidScopeError,
    RefreshTokenGrant,
)
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7636 import CodeChallenge

from mcp_oauth.clients.client import Client
from mcp_oauth.config import User
from mcp_oauth.errors import InvalidTargetError
from mcp_oauth.grants import Code
from mcp_oauth.resources import Resources, Target
from mcp_oauth.tokens import Token

_S256_LENGTH = 43


class _Request(OAuth2Request[Client, User]):
    def __init__(
        self, issuer: str, parameters: Mapping[str, str], client: Client, credential: object = None
    ) -> None:
        super().__init__("POST", issuer)
        self.payload = BasicOAuth2Payload(parameters)
        self.client = client
        self.credential = credential

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class _Authenticated(BaseGrant[Client, User]):
    def authenticate_token_endpoint_client(self) -> Any:
        return self.request.client


class _CodeGrant(_Authenticated, AuthorizationCodeGrant[Client, User, Any]):
    def query_authorization_code(self, code: str, client: Client) -> Any:
        return self.request.credential


class _RefreshGrant(_Authenticated, RefreshTokenGrant[Client, User, Any]):
    def authenticate_refresh_token(self, refresh_token: str) -> Any:
        return self.request.credential


class _ClientGrant(_Authenticated, ClientCredentialsGrant[Client, User]):
    pass


class _S256(CodeChallenge):
    """PKCE for every client, and never `plain`."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: OAuth2Request[Any, Any]) -> bool:
        return True


class _Server(AuthorizationServer[Client, User]):
    defer_anonymous_errors = False  # the page decides that, by where the error would go

    def __init__(self, client: Client | None = None) -> None:
        super().__init__()
        self._client = client
        self.register_grant(_CodeGrant, [_S256()])
        self.register_grant(_RefreshGrant)
        self.register_grant(_ClientGrant)

    def query_client(self, client_id: str) -> Client | None:
        return self._client

    def create_oauth2_request(self, request: Any) -> Any:
        return request


_token_server = _Server()


def check_authorization(issuer: str, parameters: Mapping[str, str], client: Client) -> None:
    """Raise what is wrong with an authorization request (RFC 6749 section 4.1.1, RFC 7636)."""
    _Server(client).get_consent_grant(_Request(issuer, parameters, client))
    if len(parameters["code_challenge"]) != _S256_LENGTH:
        raise InvalidRequestError("The code_challenge is not an S256 hash.")
    if parameters.get("response_mode", "query") != "query":
        raise InvalidRequestError("The only response_mode is query.")


def check_token_request(
    issuer: str, form: Mapping[str, str], client: Client, credential: Code | Token | None
) -> None:
    """Raise what is wrong with a token request, given the code or refresh token that it names."""
    request = _Request(issuer, form, client, credential)
    _token_server.get_token_grant(request).validate_token_request()


def requested_target(resources: Resources, resource: str | None, client: Client) -> Target:
    """What the `resource` parameter names, or the client's default."""
    limit = client.details.resources
    target = resources.find(resource or (limit[0] if limit else None))
    if target is None or not client.may_use(target.resource.url):
        raise InvalidTargetError("This server issues no tokens for that resource to this client.")
    return target


def listed_scopes(scope: str | None) -> set[str]:
    """The scopes in a parameter, less `offline_access`: refresh tokens need no asking for."""
    return set((scope or "").split()) - {"offline_access"}


def requested_scopes(target: Target, scope: str | None, client: Client) -> tuple[str, ...]:
    """Those asked for that the resource has and the client may have, or else the defaults."""
    wanted: Collection[str] = listed_scopes(scope) or target.resource.default_scopes
    scopes = target.resource.allowed_scopes(wanted, client.details.scopes)
    if wanted and not scopes:
        raise InvalidScopeError("The resource has none of these scopes for this client.")
    return scopes
