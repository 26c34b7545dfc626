"""Verifies a JWT access token (RFC 9068) with its issuer's published keys."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from time import monotonic, time
from typing import Any

import msgspec
from joserfc import jwk, jws
from joserfc.errors import JoseError
from litestar.exceptions import ImproperlyConfiguredException
from mcp.server.auth.provider import AccessToken

from mcp_core.auth.cache import TokenCache
from mcp_core.auth.claims import access_token
from mcp_core.auth.issuer import Issuer, IssuerUnavailableError, SharedCalls

ALGORITHMS = (
    *("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    *("ES256", "ES384", "ES512", "Ed25519", "EdDSA"),
)
KEYS_SECONDS = 300.0
UNKNOWN_KEY_SECONDS = 5.0
RETRY_SECONDS = 1.0


class JWTVerifier:
    """Needs no request for each token, and so cannot notice one that is revoked before it expires.

    Args:
        issuer: The issuer's URL, exactly as its tokens spell it.
        internal_url: Stands in for `issuer` when connecting, on a private network.
        jwks_uri: Where the keys are, if the issuer's metadata does not say.
        algorithms: The signatures to accept, from among the asymmetric ones.
        token_types: The `typ` headers to accept, with None for a token that has none. The default
            keeps an ID token from passing as an access token.
    """

    def __init__(
        self,
        issuer: str,
        *,
        internal_url: str | None = None,
        jwks_uri: str | None = None,
        algorithms: Sequence[str] = ALGORITHMS,
        token_types: Sequence[str | None] = ("at+jwt",),
    ) -> None:
        if not algorithms or not set(algorithms).issubset(ALGORITHMS):
            raise ImproperlyConfiguredException(
                f"JWTVerifier(algorithms=...) takes a list from among {', '.join(ALGORITHMS)}."
            )
        if isinstance(token_types, str):
            raise ImproperlyConfiguredException(
                f"JWTVerifier(token_types=...) takes a list: [{token_types!r}]."
            )
        self._issuer = Issuer(issuer, internal_url)
        self._keys = _Keys(self._issuer, jwks_uri)
        self._algorithms = tuple(algorithms)
        self._registry = jws.JWSRegistry(algorithms=self._algorithms, strict_check_header=False)
        self._types = {_media_type(name) for name in token_types}
        # By token: the keys that verified it, its expiry and its facts.
        self._verified = TokenCache[str, tuple[list[jwk.Key], float, AccessToken]]()

    async def verify_token(self, token: str) -> AccessToken | None:
        """The token's facts, or None if it is not good. Raises `IssuerUnavailableError`."""
        known, keys = self._verified.get(token), self._keys
        if known and known[0] is keys.all and monotonic() < keys.good_until and time() < known[1]:
            return known[2]
        try:
            signed = jws.extract_compact(token.encode(), registry=self._registry)
            claims = msgspec.json.decode(signed.payload, type=dict[str, Any])
            header = msgspec.convert(signed.headers(), _Header)
        except (JoseError, ValueError, TypeError, RecursionError, msgspec.MsgspecError):
            return None
        if header.alg not in self._algorithms or _media_type(header.typ) not in self._types:
            return None
        answer = access_token(token, claims)
        if answer is None or answer.expires_at is None or claims.get("iss") != self._issuer.url:
            return None
        if not any(self._is_signed_by(signed, key) for key in await keys.named(header.kid)):
            return None
        self._verified.keep(token, (keys.all, answer.expires_at, answer))
        return answer

    async def aclose(self) -> None:
        """Close the connections to the issuer."""
        await self._issuer.aclose()

    def _is_signed_by(self, signed: jws.CompactSignature, key: jwk.Key) -> bool:
        try:
            return jws.validate_compact(signed, key, registry=self._registry)
        except (JoseError, ValueError, TypeError):
            return False


class _Header(msgspec.Struct):
    alg: str
    typ: str | None = None
    kid: str | None = None


class _Keys:
    """The issuer's key set. It is fetched again when it is old, or a token names a new key."""

    def __init__(self, issuer: Issuer, url: str | None) -> None:
        self.all: list[jwk.Key] = []
        self.good_until = -inf
        self._issuer = issuer
        self._url = url
        self._published: object = None
        self._fetches = SharedCalls[None]()
        self._look_again_at = -inf
        self._failure: tuple[float, str] | None = None

    async def named(self, key_id: str | None) -> list[jwk.Key]:
        if monotonic() >= self.good_until:
            await self._refresh()
        elif not self._matching(key_id) and not self._has_just_looked():
            self._look_again_at = monotonic() + UNKNOWN_KEY_SECONDS
            await self._refresh()
        return self._matching(key_id)

    def _has_just_looked(self) -> bool:
        return monotonic() < self._look_again_at and not (self._failure or self._fetches.running)

    def _matching(self, key_id: str | None) -> list[jwk.Key]:
        return [key for key in self.all if key_id in (None, key.kid)]

    async def _refresh(self) -> None:
        if self._failure and monotonic() < self._failure[0]:
            raise IssuerUnavailableError(self._failure[1])
        await self._fetches.run(None, self._fetch)

    async def _fetch(self) -> None:
        try:
            url = self._url or await self._issuer.endpoint("jwks_uri")
            published = (await self._issuer.fetch(url)).get("keys")
            keys = self.all if published == self._published else _usable(published)
            if not keys:
                raise IssuerUnavailableError(f"{url} has no public key that can verify a token")
        except IssuerUnavailableError as error:
            self._failure = (monotonic() + RETRY_SECONDS, str(error))
            raise
        self.all, self._published, self._failure = keys, published, None
        self.good_until = monotonic() + KEYS_SECONDS


def _usable(published: object) -> list[jwk.Key]:
    """A key of a kind that we do not know must not spoil the others (RFC 7517, section 5)."""
    keys: list[jwk.Key] = []
    for entry in published if isinstance(published, list) else ():
        if isinstance(entry, dict) and entry.get("kty") in ("RSA", "EC", "OKP"):
            with suppress(JoseError, ValueError, TypeError, KeyError):
                keys.append(jwk.import_key(entry))
    return keys


def _media_type(name: str | None) -> str | None:
    return name and name.lower().removeprefix("application/")
