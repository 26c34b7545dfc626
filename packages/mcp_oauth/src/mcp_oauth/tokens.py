"""Issuing, finding and rotating the tokens of a grant. Each statement is built once."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Executable, bindparam, func, insert, or_, select, update

from app_kit.audit import audit
from mcp_oauth.batches import Batches
from mcp_oauth.config import OAuthConfig, User
from mcp_oauth.credentials import digest, new_credential, new_id
from mcp_oauth.grants import Grant
from mcp_oauth.keys import Keys
from mcp_oauth.models import grants, tokens, users
from mcp_oauth.resources import ProtectedResource, Resources
from mcp_oauth.store import Record, Store, now
from mcp_oauth.users import Users

Reply = dict[str, object]  # RFC 6749 section 5.1

_LIVE = (
    select(
        tokens.c.access_hash,
        tokens.c.scope.label("token_scope"),
        tokens.c.issued_at,
        tokens.c.access_expires_at,
        grants.c.id,
        grants.c.client_id,
        grants.c.user_id,
        grants.c.audience,
        grants.c.scope.label("grant_scope"),
        grants.c.expires_at,
        users.c.name,
        users.c.scope,
        users.c.issuer,
        users.c.disabled,
    )
    .select_from(tokens.join(grants).outerjoin(users, users.c.id == grants.c.user_id))
    .where(grants.c.expires_at > bindparam("now"))
)
_LIVE_ACCESS = _LIVE.where(tokens.c.access_expires_at > bindparam("now"))
_BY_ACCESSES = _LIVE_ACCESS.where(tokens.c.access_hash.in_(bindparam("hashes", expanding=True)))
_BY_REFRESH = _LIVE.where(
    tokens.c.refresh_hash == bindparam("hash"), tokens.c.expires_at > bindparam("now")
)
_CLAIM_CODE = (
    update(grants)
    .where(
        grants.c.id == bindparam("grant"),
        grants.c.redeemed_at.is_(None),
        grants.c.expires_at > bindparam("now"),
    )
    .values(redeemed_at=bindparam("now"), expires_at=bindparam("until"))
)
_CLAIM_REFRESH = (
    update(tokens)
    .where(
        tokens.c.refresh_hash == bindparam("hash"),
        or_(tokens.c.refreshed_at.is_(None), tokens.c.refreshed_at > bindparam("grace_from")),
    )
    .values(refreshed_at=func.coalesce(tokens.c.refreshed_at, bindparam("now")))
)
_ADD_GRANT = insert(grants)
_ADD_TOKEN = insert(tokens)


@dataclass(frozen=True, slots=True)
class Token:
    """A stored pair of tokens whose grant, user and resource are all still there."""

    grant: Grant
    user: User | None
    resource: ProtectedResource
    scopes: tuple[str, ...]  # of the access token, which may have fewer than the grant
    issued_at: int
    expires_at: int

    def allows(self, scopes: Collection[str]) -> bool:
        """Whether none of these scopes has been withdrawn from the resource or the user."""
        limit = self.user.scopes if self.user else None
        return all(s in self.resource.scopes and (limit is None or s in limit) for s in scopes)

    # What Authlib asks of a refresh token.

    def check_client(self, client: Any) -> bool:
        return bool(client.id == self.grant.client_id)

    def get_scope(self) -> str:
        return " ".join(self.grant.scopes)


class Tokens:
    """The token table."""

    def __init__(
        self, store: Store, config: OAuthConfig, resources: Resources, users: Users, keys: Keys
    ) -> None:
        self._store = store
        self._config = config
        self._resources = resources
        self._users = users
        self._keys = keys
        self._accesses = Batches(self.find_accesses)

    async def redeem(self, grant: Grant, user: User, *, refreshable: bool) -> Reply | None:
        """Spend a grant's code. None if it was spent before."""
        config, moment = self._config, now()
        until = moment + (config.grant_lifetime if refreshable else config.access_token_lifetime)
        claim = {"grant": grant.id, "now": moment, "until": until}
        grant = replace(grant, expires_at=until)
        return await self._issue(_CLAIM_CODE, claim, grant, user, grant.scopes, refreshable)

    async def rotate(
        self, refresh_token: str, token: Token, scopes: tuple[str, ...]
    ) -> Reply | None:
        """Spend a refresh token. None if it was spent before, and its grace is over."""
        moment, grace = now(), self._config.refresh_grace
        claim = {"hash": digest(refresh_token), "now": moment, "grace_from": moment - grace}
        return await self._issue(_CLAIM_REFRESH, claim, token.grant, token.user, scopes, True)

    async def issue(
        self,
        client_id: str,
        user: User | None,
        audience: str,
        scopes: tuple[str, ...],
        lifetime: int,
    ) -> Reply:
        """One access token, under a grant of its own that ends with it."""
        user_id, moment = user.id if user else None, now()
        grant = Grant(new_id(), client_id, user_id, audience, scopes, moment + lifetime)
        row = {**grant.columns(), "redeemed_at": moment}
        reply = await self._issue(_ADD_GRANT, row, grant, user, scopes, False)
        assert reply is not None  # an insert always changes a row
        return reply

    async def find_refresh(self, refresh_token: str) -> Token | None:
        """A refresh token that has not expired, spent or not."""
        row = await self._store.row(_BY_REFRESH, hash=digest(refresh_token), now=now())
        return await self._token(row) if row else None

    async def find_access(self, access_token: str) -> Token | None:
        """An access token that is good now."""
        return await self._accesses.find(access_token)

    async def find_accesses(self, access_tokens: Collection[str]) -> dict[str, Token]:
        """Those of many access tokens that are good now, in one query."""
        texts = {digest(text): text for text in access_tokens}
        rows = await self._store.rows(_BY_ACCESSES, hashes=list(texts), now=now())
        if self._config.users:
            found = await asyncio.gather(*map(self._token, rows))
        else:  # nothing is waited for, so tasks would only cost time
            found = [await self._token(row) for row in rows]
        return {
            texts[row.access_hash]: token
            for row, token in zip(rows, found, strict=True)
            if token and token.allows(token.scopes)
        }

    async def find_stored(self, token: str) -> Record | None:
        """The grant of either kind of token, good or not: a withdrawn scope may come back."""
        is_refresh = tokens.c.refresh_hash == digest(token)
        return await self._store.row(
            select(grants, is_refresh.label("is_refresh"))
            .join(tokens)
            .where(or_(is_refresh, tokens.c.access_hash == digest(token)))
        )

    async def revoke_access(self, access_token: str, grant: Record) -> None:
        """End one access token, and leave its grant."""
        match = tokens.c.access_hash == digest(access_token)
        await self._store.write(update(tokens).where(match).values(access_expires_at=0))
        audit("oauth.token_revoked", grant=grant.id, client=grant.client_id, user=grant.user_id)

    def claims(
        self, grant: Grant, user: User | None, scopes: Collection[str], issued_at: int, expires: int
    ) -> dict[str, object]:
        """What the token itself, introspection and the verifier all say (RFC 9068 section 2.2)."""
        claims: dict[str, object] = {
            "iss": self._config.issuer,
            "sub": user.id if user else grant.client_id,
            "aud": grant.audience,
            "client_id": grant.client_id,
            "scope": " ".join(scopes),
            "iat": issued_at,
            "exp": expires,
        }
        if user:
            claims["name"] = claims["preferred_username"] = user.name
        return claims

    async def _token(self, row: Record) -> Token | None:
        _, scope, issued_at, expires_at, grant_id, client_id, user_id, audience, granted, *_ = row
        target = self._resources.find(audience)
        user = await self._users.resolve(user_id, row) if user_id else None
        if target is None or (user_id and user is None):
            return None
        grant = Grant(
            grant_id, client_id, user_id, audience, tuple(granted.split()), row.expires_at
        )
        return Token(grant, user, target.resource, tuple(scope.split()), issued_at, expires_at)

    async def _issue(
        self,
        claim: Executable,
        parameters: dict[str, Any],
        grant: Grant,
        user: User | None,
        scopes: tuple[str, ...],
        refreshable: bool,
    ) -> Reply | None:
        """Store new tokens if `claim` changes a row. Claiming first gives a race one winner."""
        moment, config = now(), self._config
        expires_at = access_expires_at = grant.expires_at
        if refreshable:
            access_expires_at = min(expires_at, moment + config.access_token_lifetime)
            idle = max(config.refresh_token_lifetime, config.access_token_lifetime)
            expires_at = min(expires_at, moment + idle)
        claims = self.claims(grant, user, scopes, moment, access_expires_at)
        access_token = await self._keys.sign({**claims, "jti": new_id()})
        refresh_token = new_credential() if refreshable else None
        row = {
            "access_hash": digest(access_token),
            "grant_id": grant.id,
            "scope": claims["scope"],
            "issued_at": moment,
            "access_expires_at": access_expires_at,
            "refresh_hash": refresh_token and digest(refresh_token),
            "expires_at": expires_at,
        }
        async with self._store.transaction() as connection:
            if not (await connection.execute(claim, parameters)).rowcount:
                return None
            await connection.execute(_ADD_TOKEN, row)
        event = "oauth.token_refreshed" if claim is _CLAIM_REFRESH else "oauth.token_issued"
        grant.audit(event, scope=claims["scope"])
        reply = {
            "access_token": access_token,
            "token_type": "Bearer",
            "expires_in": access_expires_at - moment,
            "scope": claims["scope"],
            "refresh_token": refresh_token,
        }
        return {name: value for name, value in reply.items() if value}
