"""Verifies a token by asking its issuer (RFC 7662)."""

import asyncio
from dataclasses import dataclass
from time import monotonic
from typing import Any
from urllib.parse import quote_plus

from litestar.exceptions import ImproperlyConfiguredException
from mcp.server.auth.provider import AccessToken

from mcp_core.auth.cache import TokenCache
from mcp_core.auth.claims import access_token
from mcp_core.auth.issuer import (
    MAX_CONNECTIONS,
    TIMEOUT,
    Issuer,
    IssuerUnavailableError,
    SharedCalls,
)

MAX_CACHE_SECONDS = 10
_RENEW_AFTER = 0.8  # of an answer's life
_RENEWALS_AT_ONCE = 16


@dataclass(slots=True)
class _Answer:
    access: AccessToken
    renew_at: float
    good_until: float


class IntrospectionVerifier:
    """Notices a revoked token within `cache_seconds`, and needs the issuer to be up.

    An answer that is used near its end is renewed in the background, so a busy caller never waits.

    Args:
        issuer: The issuer's URL, exactly as its metadata spells it.
        client_id: This resource server's client at the issuer.
        client_secret: That client's secret, sent with HTTP Basic.
        internal_url: Stands in for `issuer` when connecting, on a private network.
        endpoint: The introspection endpoint, if the issuer's metadata does not give it.
        cache_seconds: How long an answer is used, counted from when it was asked for.
    """

    def __init__(
        self,
        issuer: str,
        *,
        client_id: str,
        client_secret: str,
        internal_url: str | None = None,
        endpoint: str | None = None,
        cache_seconds: float = 8,
    ) -> None:
        if not 0 <= cache_seconds <= MAX_CACHE_SECONDS:
            raise ImproperlyConfiguredException(
                f"IntrospectionVerifier(cache_seconds=...) must be from 0 to {MAX_CACHE_SECONDS}: "
                "a revoked token works for that long."
            )
        self._issuer = Issuer(issuer, internal_url)
        self._credentials = (quote_plus(client_id), quote_plus(client_secret))  # RFC 6749, 2.3.1
        self._endpoint = endpoint
        self._cache_seconds = cache_seconds
        self._answers = TokenCache[str, _Answer]()
        self._questions = SharedCalls[AccessToken | None]()
        # A flood of made-up tokens must leave connections for those who are already signed in.
        self._newcomers = asyncio.Semaphore(MAX_CONNECTIONS // 2)

    async def verify_token(self, token: str) -> AccessToken | None:
        """The token's facts, or None if it is not good. Raises `IssuerUnavailableError`."""
        known, now = self._answers.get(token), monotonic()
        if known and now < known.good_until:
            if now >= known.renew_at and len(self._questions.running) < _RENEWALS_AT_ONCE:
                known.renew_at = known.good_until  # one try: the issuer may be down
                self._questions.start(token, lambda: self._ask(token))
            return known.access
        ask = self._ask if known else self._ask_in_turn
        return await self._questions.run(token, lambda: ask(token))

    async def aclose(self) -> None:
        """Close the connections to the issuer."""
        await self._questions.cancel()
        await self._issuer.aclose()

    async def _ask_in_turn(self, token: str) -> AccessToken | None:
        try:
            async with asyncio.timeout(TIMEOUT), self._newcomers:
                return await self._ask(token)
        except TimeoutError:
            raise IssuerUnavailableError(f"{self._issuer.url} did not answer in time") from None

    async def _ask(self, token: str) -> AccessToken | None:
        url = self._endpoint or await self._issuer.endpoint("introspection_endpoint")
        asked_at, life = monotonic(), self._cache_seconds
        form = {"token": token, "token_type_hint": "access_token"}
        claims = {"iss": self._issuer.url} | await self._issuer.fetch(url, form, self._credentials)
        if "active" not in claims:
            raise IssuerUnavailableError(f"{url} did not say whether the token is active")
        if access := self._meaning(token, claims):
            answer = _Answer(access, asked_at + life * _RENEW_AFTER, asked_at + life)
            self._answers.keep(token, answer)
        else:
            self._answers.pop(token, None)
        return access

    def _meaning(self, token: str, claims: dict[str, Any]) -> AccessToken | None:
        if claims.pop("active") is not True or claims["iss"] != self._issuer.url:
            return None
        # Issuers call a refresh token active too, whatever the hint.
        kind = claims.get("token_use") or claims.get("token_type") or "bearer"
        if str(kind).lower() not in ("bearer", "access_token", "access"):
            return None
        return access_token(token, claims)
