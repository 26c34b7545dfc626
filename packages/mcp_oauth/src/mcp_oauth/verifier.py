"""Verifies access tokens against the token table, for a resource server on the same database."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import islice

from mcp.server.auth.provider import AccessToken

from mcp_oauth.tokens import Token, Tokens

TRUST = 5.0  # seconds for which an answer is reused, and so the longest that a revocation takes
MAX_CACHED = 10_000
_MAX_BATCH = 250
_TIMEOUT = 4.0


@dataclass(slots=True)
class _Entry:
    access: AccessToken
    checked_at: float
    good_until: float


@dataclass
class _Batch:
    tokens: set[str] = field(default_factory=set)
    found: dict[str, AccessToken] | None = None
    error: Exception | None = None


class TableVerifier:
    """The SDK's `TokenVerifier`. It raises if the database cannot answer.

    One query runs at a time. It checks the tokens of all who wait and, while it is there, the busy
    tokens that would soon need it, so a thousand callers cost a few queries every few seconds.
    """

    def __init__(self, tokens: Tokens, *, check_ahead: bool) -> None:
        self._tokens = tokens
        self._check_ahead = check_ahead
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._busy: dict[str, _Entry] = {}  # the entries that were used since they were checked
        self._batch = _Batch()
        self._lock = asyncio.Lock()

    async def verify_token(self, token: str) -> AccessToken | None:
        """The token's meaning if it is good, whatever its audience: the caller compares that."""
        entry = self._cache.get(token)
        if entry and entry.checked_at <= time.time() < entry.good_until:
            self._busy[token] = entry
            return entry.access
        if token.count(".") != 2:
            return None
        if len(self._batch.tokens) >= _MAX_BATCH:
            self._batch = _Batch()
        batch = self._batch
        batch.tokens.add(token)
        async with self._lock:
            if batch.found is None and batch.error is None:
                await self._run(batch)
        if batch.found is None:
            raise ConnectionError("The token table cannot be read") from batch.error
        return batch.found.get(token)

    async def _run(self, batch: _Batch) -> None:
        if self._batch is batch:
            self._batch = _Batch()
        started = time.time()
        wanted = set(batch.tokens)
        if self._check_ahead:
            aging = (t for t, entry in self._busy.items() if entry.checked_at < started - TRUST / 2)
            wanted.update(islice(aging, _MAX_BATCH))
        try:
            async with asyncio.timeout(_TIMEOUT):
                found = await self._tokens.find_accesses(wanted)
        except Exception as error:
            batch.error = error
            return
        batch.found = {text: self._access(text, token) for text, token in found.items()}
        for text in wanted:
            self._forget(text)
        for text, access in batch.found.items():
            self._cache[text] = _Entry(
                access, started, min(started + TRUST, found[text].expires_at)
            )
        while len(self._cache) > MAX_CACHED:
            self._forget(next(iter(self._cache)))

    def _forget(self, text: str) -> None:
        self._cache.pop(text, None)
        self._busy.pop(text, None)

    def _access(self, text: str, token: Token) -> AccessToken:
        grant = token.grant
        return AccessToken(
            token=text,
            client_id=grant.client_id,
            scopes=list(token.scopes),
            expires_at=token.expires_at,
            resource=grant.audience,
            subject=grant.user_id or grant.client_id,
            claims=self._tokens.claims(
                grant, token.user, token.scopes, token.issued_at, token.expires_at
            ),
        )
