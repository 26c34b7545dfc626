"""Verifies access tokens against the token table, for a resource server on the same database."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice

from mcp.server.auth.provider import AccessToken

from mcp_oauth.batches import MAX_BATCH, Batches
from mcp_oauth.tokens import Token, Tokens

TRUST = 5.0  # seconds for which an answer is reused, and so the longest that a revocation takes
MAX_CACHED = 10_000


@dataclass(slots=True)
class _Entry:
    access: AccessToken
    checked_at: float
    good_until: float


class TableVerifier:
    """The SDK's `TokenVerifier`. It raises if the database cannot answer.

    A query checks the tokens of all who wait and, while it is there, the busy tokens that would
    soon need it, so a thousand callers cost a few queries every few seconds.
    """

    def __init__(self, tokens: Tokens, *, check_ahead: bool) -> None:
        self._tokens = tokens
        self._check_ahead = check_ahead
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._busy: dict[str, _Entry] = {}  # the entries that were used since they were checked
        self._batches = Batches(self._check)

    async def verify_token(self, token: str) -> AccessToken | None:
        """The token's meaning if it is good, whatever its audience: the caller compares that."""
        entry = self._cache.get(token)
        if entry and entry.checked_at <= time.time() < entry.good_until:
            self._busy[token] = entry
            return entry.access
        return await self._batches.find(token) if token.count(".") == 2 else None

    async def _check(self, asked: set[str]) -> dict[str, AccessToken]:
        started, wanted = time.time(), set(asked)
        if self._check_ahead:
            aging = (t for t, entry in self._busy.items() if entry.checked_at < started - TRUST / 2)
            wanted.update(islice(aging, MAX_BATCH))
        found = await self._tokens.find_accesses(wanted)
        for text in wanted:
            self._forget(text)
        accesses = {text: self._access(text, token) for text, token in found.items()}
        for text, access in accesses.items():
            good_until = min(started + TRUST, found[text].expires_at)
            self._cache[text] = _Entry(access, started, good_until)
        while len(self._cache) > MAX_CACHED:
            self._forget(next(iter(self._cache)))
        return accesses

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
