"""Verifies a token by asking its issuer (RFC 7662)."""

import asyncio
from time import monotonic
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


class IntrospectionVerifier:
    """Notices a revoked token within `cache_seconds`, and needs the issuer to be up.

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
        self._answers = TokenCache[str, tuple[float, AccessToken]]()
        self._questions = SharedCalls[AccessToken | None]()
        # A flood of made-up tokens must leave connections for those who are already signed in.
        self._newcomers = asyncio.Semaphore(MAX_CONNECTIONS // 2)

    async def verify_token(self, token: str) -> AccessToken | None:
        """The token's facts, or None if it is not good. Raises `IssuerUnavailableError`."""
        known = self._answers.get(token)
        if known and monotonic() < known[0]:
            return known[1]
        ask = self._ask if known else self._ask_in_turn
        return await self._questions.run(token, lambda: ask(token))

    async def aclose(self) -> None:
        """Close the connections to the issuer."""
        await self._issuer.aclose()

    async def _ask_in_turn(self, token: str) -> AccessToken | None:
        try:
            async with asyncio.timeout(TIMEOUT), self._newcomers:
                return await self._ask(token)
        except TimeoutError:
            raise IssuerUnavailableError(f"{self._issuer.url} did not answer in time") from None

    async def _ask(self, token: str) -> AccessToken | None:
        url = self._endpoint or await self._issuer.endpoint("introspection_endpoint")
        good_until = monotonic() + self._cache_seconds
        form = {"token": token, "token_type_hint": "access_token"}
        claims = {"iss": self._issuer.url} | await self._issuer.fetch(url, form, self._credentials)
        if "active" not in claims:
            raise IssuerUnavailableError(f"{url} did not say whether the token is active")
        if claims.pop("active") is not True or claims["iss"] != self._issuer.url:
            return None
        # Issuers call a refresh token active too, whatever the hint.
        kind = claims.get("token_use") or claims.get("token_type") or "bearer"
        if str(kind).lower() not in ("bearer", "access_token", "access"):
            return None
        if answer := access_token(token, claims):
            self._answers.keep(token, (good_until, answer))
        return answer
