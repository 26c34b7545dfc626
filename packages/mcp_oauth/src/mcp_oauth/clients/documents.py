"""What clients publish at URLs of their own: client ID metadata documents, and `jwks_uri`."""

import time
from typing import Any, NamedTuple

import msgspec
from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidClientError
from cachetools import LRUCache

from app_kit.audit import audit
from app_kit.rates import RateLimiter
from mcp_oauth.clients import metadata
from mcp_oauth.clients.client import Client
from mcp_oauth.clients.fetch import Fetched, Fetcher, FetchError
from mcp_oauth.config import DAY, OAuthConfig
from mcp_oauth.errors import TooManyRequestsError, UnavailableError
from mcp_oauth.store import now

LAST_GOOD_COPY = 7 * DAY  # how long past its freshness a copy serves while fetches fail
MAX_KEY_SETS = 256
_NEW_KEY_INTERVAL = 30  # an unknown key id causes at most one fetch in this many seconds


class UnreachableError(UnavailableError):
    """A client's URL cannot be fetched from here, and there is no recent copy."""


class _KeySet(NamedTuple):
    jwks: dict[str, Any]
    asked_at: float
    fresh_until: float


class Documents:
    """Fetches for clients. Why a fetch failed goes to the audit log, and never to the caller."""

    def __init__(self, config: OAuthConfig, fetcher: Fetcher, rates: RateLimiter) -> None:
        self._config = config
        self._fetcher = fetcher
        self._rates = rates
        self._key_sets: LRUCache[str, _KeySet] = LRUCache(MAX_KEY_SETS)

    async def client(self, url: str, copy: Client | None, address: str) -> Client:
        """The client that a document describes, or the last good `copy` if it cannot be had."""
        try:
            fetched = await self._fetch(url, address)
        except UnavailableError:
            if copy and now() < (copy.fresh_until or 0) + LAST_GOOD_COPY:
                return copy
            raise
        try:
            details = metadata.from_document(url, fetched.body, self._config.redirect_schemes)
        except OAuth2Error as error:
            raise InvalidClientError(error.description) from None
        return Client(url, "document", details, fresh_until=now() + fetched.freshness)

    async def jwks(self, url: str, key_id: object, address: str) -> dict[str, Any]:
        """The key set at a URL, fetched again early if it lacks the key that is wanted."""
        copy, moment = self._key_sets.get(url), time.time()
        if copy and moment < copy.fresh_until:
            known = key_id is None or any(key.get("kid") == key_id for key in copy.jwks["keys"])
            if known or moment < copy.asked_at + _NEW_KEY_INTERVAL:
                return copy.jwks
            self._key_sets[url] = copy._replace(asked_at=moment)
        try:
            fetched = await self._fetch(url, address)
        except UnavailableError:
            if copy and moment < copy.fresh_until + LAST_GOOD_COPY:
                return copy.jwks
            raise
        try:
            jwks = metadata.public_keys(msgspec.json.decode(fetched.body))
        except (OAuth2Error, msgspec.DecodeError, ValueError, RecursionError):
            raise InvalidClientError("The client's jwks_uri holds no usable public key.") from None
        self._key_sets[url] = _KeySet(jwks, moment, moment + fetched.freshness)
        return jwks

    async def _fetch(self, url: str, address: str) -> Fetched:
        rate = self._config.fetch_rate
        if wait := await self._rates.hit(rate, "oauth fetch", address):
            raise TooManyRequestsError(f"{rate} fetches", wait)
        try:
            return await self._fetcher.get(url, self._config.max_metadata_size)
        except FetchError as error:
            audit("oauth.fetch_failed", url=url, reason=str(error), address=address)
            if error.gone:
                raise InvalidClientError("Nothing is published at the client's URL.") from None
            raise UnreachableError("This server could not fetch the client's metadata.") from None
