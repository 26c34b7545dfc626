"""Grants. One ties a user, a client, an audience and scopes to every token issued under it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Update, bindparam, exists, insert, select, update

from app_kit.audit import audit
from mcp_oauth.config import OAuthConfig
from mcp_oauth.credentials import digest, new_credential, new_id
from mcp_oauth.models import clients, grants, tokens, users
from mcp_oauth.store import Record, Store, now

_BY_CODE = select(grants).where(
    grants.c.code_hash == bindparam("hash"),
    grants.c.client_id == bindparam("client"),
    grants.c.expires_at > bindparam("now"),
)


@dataclass(frozen=True, slots=True)
class Grant:
    """What a client was allowed. Without a `user_id`, the client acts for itself."""

    id: str
    client_id: str
    user_id: str | None
    audience: str
    scopes: tuple[str, ...]
    expires_at: int

    def audit(self, event: str, **fields: object) -> None:
        """Log something that happened to this grant."""
        audit(
            event,
            grant=self.id,
            client=self.client_id,
            user=self.user_id,
            audience=self.audience,
            **fields,
        )

    def columns(self) -> dict[str, object]:
        """The grant as a row."""
        return {
            "id": self.id,
            "client_id": self.client_id,
            "user_id": self.user_id,
            "audience": self.audience,
            "scope": " ".join(self.scopes),
            "expires_at": self.expires_at,
        }


@dataclass(frozen=True, slots=True)
class Code:
    """An authorization code, spent or not, with the methods that Authlib calls."""

    grant: Grant
    redirect_uri: str | None
    code_challenge: str
    code_challenge_method = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri


def revocation(*conditions: ColumnElement[bool]) -> Update:
    """Ends grants, and so all their tokens. Nothing ever extends a grant that has expired."""
    return update(grants).where(*conditions, grants.c.expires_at > now()).values(expires_at=0)


class Grants:
    """Records consent, lists it and takes it back."""

    def __init__(self, store: Store, config: OAuthConfig) -> None:
        self._store = store
        self._config = config

    async def create_code(
        self,
        *,
        client_id: str,
        user_id: str,
        audience: str,
        scopes: tuple[str, ...],
        redirect_uri: str | None,
        code_challenge: str,
    ) -> str:
        """Record a consent. It expires with its code unless that is redeemed."""
        expires_at = now() + self._config.code_lifetime
        grant = Grant(new_id(), client_id, user_id, audience, scopes, expires_at)
        code = new_credential()
        await self._store.write(
            insert(grants).values(
                **grant.columns(),
                code_hash=digest(code),
                code_challenge=code_challenge,
                redirect_uri=redirect_uri,
            ),
            # A client outlives its last grant by as long again. One that was forgotten sooner would
            # send its user to an error page, from where it cannot be told to register anew.
            update(clients)
            .where(clients.c.id == client_id, clients.c.expires_at.is_not(None))
            .values(expires_at=expires_at + 2 * self._config.grant_lifetime),
        )
        grant.audit("oauth.consent_given", scope=" ".join(scopes))
        return code

    async def find_code(self, code: str, client_id: str) -> Code | None:
        """A code of this client's. Another client's is as good as unknown."""
        row = await self._store.row(_BY_CODE, hash=digest(code), client=client_id, now=now())
        if row is None:
            return None
        scopes = tuple(row.scope.split())
        grant = Grant(row.id, row.client_id, row.user_id, row.audience, scopes, row.expires_at)
        return Code(grant, row.redirect_uri, row.code_challenge)

    async def connected(
        self, *, user_id: str | None = None, client_id: str | None = None
    ) -> Sequence[Record]:
        """The grants that have a live token, oldest first, with their clients and users' names."""
        has_token = exists().where(tokens.c.grant_id == grants.c.id, tokens.c.expires_at > now())
        return await self._store.rows(
            select(grants, clients.c.origin, clients.c.details, users.c.name)
            .select_from(grants.join(clients).outerjoin(users, users.c.id == grants.c.user_id))
            .where(*_matching(None, user_id, client_id), grants.c.expires_at > now(), has_token)
            .order_by(grants.c.redeemed_at)
        )

    async def revoke(
        self,
        reason: str,
        *,
        grant_id: str | None = None,
        user_id: str | None = None,
        client_id: str | None = None,
    ) -> int:
        """End the grants that match all that is given, and count them."""
        conditions = _matching(grant_id, user_id, client_id)
        if not conditions:
            raise TypeError("Name a grant, a user or a client")
        if count := await self._store.write(revocation(*conditions)):
            audit(
                "oauth.grant_revoked",
                reason=reason,
                grant=grant_id,
                client=client_id,
                user=user_id,
                count=count,
            )
        return count


def _matching(*ids: str | None) -> list[ColumnElement[bool]]:
    columns = (grants.c.id, grants.c.user_id, grants.c.client_id)
    return [column == id_ for column, id_ in zip(columns, ids, strict=True) if id_ is not None]
