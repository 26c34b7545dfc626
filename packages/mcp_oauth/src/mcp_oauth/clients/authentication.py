"""Client authentication: none, a secret (RFC 6749 section 2.3), or an assertion (RFC 7523)."""

from collections.abc import Mapping
from typing import Any

from authlib.oauth2.rfc6749 import InvalidClientError, InvalidRequestError
from authlib.oauth2.rfc6749.util import extract_basic_authorization
from authlib.oauth2.rfc7523 import JWTBearerClientAssertion
from joserfc import jwk
from joserfc.errors import JoseError

from app_kit.audit import audit
from mcp_oauth.clients.client import Client
from mcp_oauth.clients.documents import Documents
from mcp_oauth.clients.registry import Clients
from mcp_oauth.config import OAuthConfig
from mcp_oauth.credentials import digest
from mcp_oauth.models import spent_assertions
from mcp_oauth.store import Store, now

ASSERTION_ALGORITHMS = ["RS256", "PS256", "ES256", "ES384", "Ed25519"]
MAX_ASSERTION_LIFETIME = 3600  # which bounds how long a `jti` must be remembered

# What joserfc and Authlib let through when a JWT's parts have the wrong types.
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, AttributeError, RecursionError)


class _Assertions(JWTBearerClientAssertion[Client]):
    ALGORITHMS = ASSERTION_ALGORITHMS

    def __init__(self, audiences: list[str]) -> None:
        super().__init__()
        self._audiences = audiences

    def get_audiences(self) -> list[str]:
        return self._audiences

    def validate_jti(self, claims: dict[str, Any], jti: str) -> bool:
        return isinstance(jti, str)  # the database decides whether it is fresh


class ClientAuthentication:
    """Tells which client sent a form."""

    def __init__(
        self, store: Store, config: OAuthConfig, clients: Clients, documents: Documents
    ) -> None:
        self._store = store
        self._clients = clients
        self._documents = documents
        endpoints = map(config.url, ("token", "revoke", "introspect"))
        self._assertions = _Assertions([config.issuer, *endpoints])

    async def authenticate(
        self, form: Mapping[str, str], authorization: str | None, address: str
    ) -> Client:
        """The client, or `invalid_client`. A secret may come either way, but only one way."""
        by_assertion = "client_assertion" in form or "client_assertion_type" in form
        if bool(authorization) + ("client_secret" in form) + by_assertion > 1:
            raise InvalidRequestError("Use one method of client authentication, not several.")
        client = None
        try:
            if by_assertion:
                client_id, key_id = self._read_assertion(form)
                client = await self._find(client_id, form, address)
                await self._check_assertion(client, form["client_assertion"], key_id, address)
            else:
                client_id, secret = _read_secret(form, authorization)
                client = await self._find(client_id, form, address)
                if not (client.check_client_secret(secret) if secret else client.is_public):
                    raise InvalidClientError("The client's credentials are missing or wrong.")
        except InvalidClientError as error:
            known = client and client.id  # an unknown id may be a misplaced secret
            audit("oauth.client_refused", client=known, reason=error.description, address=address)
            error.status_code = 401
            raise
        return client

    def _read_assertion(self, form: Mapping[str, str]) -> tuple[object, object]:
        """The client and the key that an assertion names, before it is verified."""
        if form.get("client_assertion_type") != self._assertions.CLIENT_ASSERTION_TYPE:
            raise InvalidClientError("The client_assertion_type is not supported.")
        try:
            header, claims = self._assertions.extract_assertion(form["client_assertion"])
            return claims.get("sub"), header.get("kid")
        except _MALFORMED:
            raise InvalidClientError("The client assertion is malformed.") from None

    async def _check_assertion(
        self, client: Client, assertion: str, key_id: object, address: str
    ) -> None:
        jwks, jwks_uri = client.details.jwks, client.details.jwks_uri
        if jwks_uri:
            jwks = await self._documents.jwks(jwks_uri, key_id, address)
        if jwks is None:
            raise InvalidClientError("The client does not use private_key_jwt.")
        keys = [key for key in jwks["keys"] if key_id is None or key.get("kid") in (key_id, None)]
        await self._spend(client, self._verified(assertion, keys))

    def _verified(self, assertion: str, keys: list[dict[str, Any]]) -> dict[str, Any]:
        refusal = InvalidClientError("None of the client's keys verifies the assertion.")
        for key in keys:
            try:
                return self._assertions.process_assertion_claims(assertion, jwk.import_key(key))
            except InvalidClientError as error:
                refusal = error if error.description else refusal
            except _MALFORMED:
                continue
        raise refusal

    async def _spend(self, client: Client, claims: dict[str, Any]) -> None:
        leeway = self._assertions.leeway
        if not claims["exp"] <= now() + MAX_ASSERTION_LIFETIME + leeway:
            raise InvalidClientError("The assertion must expire within an hour.")
        if isinstance(claims["aud"], list) and len(claims["aud"]) > 1:
            raise InvalidClientError("The assertion must name this server alone as its audience.")
        spend = self._store.insert(spent_assertions).values(
            jti_hash=digest(f"{client.id} {claims['jti']}"),
            expires_at=int(claims["exp"]) + 2 * leeway,
        )
        if not await self._store.write(spend.on_conflict_do_nothing()):
            raise InvalidClientError("The assertion's jti was used before.")

    async def _find(self, client_id: object, form: Mapping[str, str], address: str) -> Client:
        if not isinstance(client_id, str):
            raise InvalidClientError("The request names no client.")
        if form.get("client_id", client_id) != client_id:
            raise InvalidClientError("The client_id differs from that of the credentials.")
        client = await self._clients.find(client_id, address)
        if client is None:
            raise InvalidClientError("The client is not known to this server.")
        return client


def _read_secret(form: Mapping[str, str], authorization: str | None) -> tuple[object, str | None]:
    if not authorization:
        return form.get("client_id"), form.get("client_secret")
    client_id, secret = extract_basic_authorization({"Authorization": authorization})
    if not client_id or secret is None or "," in authorization:
        raise InvalidClientError("The Authorization header is not valid Basic.")
    return client_id, secret
