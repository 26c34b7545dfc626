"""The clients that are known, whichever way they came."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import bindparam, delete, insert, or_, select, update

from app_kit.audit import audit
from mcp_oauth.clients.client import CLIENT_ID, SECRET_METHODS, Client, Details, Origin
from mcp_oauth.clients.documents import Documents
from mcp_oauth.clients.fetch import is_fetchable
from mcp_oauth.config import OAuthConfig
from mcp_oauth.credentials import digest, new_credential, new_id
from mcp_oauth.errors import RefusedError
from mcp_oauth.models import clients
from mcp_oauth.resources import Resources
from mcp_oauth.store import Record, Store, now

_LIVE = select(clients).where(
    or_(clients.c.expires_at.is_(None), clients.c.expires_at > bindparam("now"))
)
_BY_ID = _LIVE.where(clients.c.id == bindparam("client"))


class Clients:
    """Finds, adds and removes clients."""

    def __init__(
        self, store: Store, config: OAuthConfig, resources: Resources, documents: Documents
    ) -> None:
        self._store = store
        self._config = config
        self._documents = documents
        self._enabled: dict[Origin, bool] = {
            "registration": config.registration,
            "document": config.metadata_documents,
            "pinned": config.metadata_documents,
            "operator": config.operator_clients,
        }
        self._resource_servers = {}
        for server in config.resource_servers:
            targets = filter(None, map(resources.find, server.resources or ()))
            details = Details(
                client_name=server.client_id,
                token_endpoint_auth_method="client_secret_basic",
                resources=None if server.resources is None else tuple(t.audience for t in targets),
                introspects=True,
            )
            client = Client(server.client_id, "operator", details, digest(server.secret))
            self._resource_servers[client.id] = client

    async def find(self, client_id: str, address: str, *, meet: bool = False) -> Client | None:
        """A client, with its document fetched again if that is due.

        With `meet`, a URL that is new to us is fetched too. `address` is charged for any fetch.
        """
        if client_id in self._resource_servers:
            return self._resource_servers[client_id]
        if not CLIENT_ID.fullmatch(client_id):
            return None
        row = await self._store.row(_BY_ID, client=client_id, now=now())
        client = _client(row) if row else None
        if client is None:
            due = meet and self._enabled["document"] and is_document_url(client_id)
        elif not self._enabled[client.origin]:
            return None
        else:
            due = client.origin == "document" and (client.fresh_until or 0) <= now()
        if not due:
            return client
        fetched = await self._documents.client(client_id, client, address)
        if fetched is not client:
            await self._keep_document(fetched, is_new=client is None)
        return fetched

    async def all(self) -> Sequence[Client]:
        """Every stored client."""
        rows = await self._store.rows(_LIVE.order_by(clients.c.origin, clients.c.id), now=now())
        return [_client(row) for row in rows]

    async def register(self, details: Details, address: str) -> tuple[Client, str | None]:
        """Add a client that asks for it. Returns its secret too, which is not kept."""
        client, secret = _new_client(new_id(), "registration", details)
        expires_at = now() + self._config.unused_client_lifetime
        await self._store.write(insert(clients).values(**_columns(client), expires_at=expires_at))
        audit(
            "oauth.client_registered", client=client.id, name=details.client_name, address=address
        )
        return client, secret

    async def add(
        self, details: Details, client_id: str | None = None, *, if_missing: bool = False
    ) -> tuple[Client, str | None]:
        """Add an operator's client. Returns its secret too, which is not kept."""
        client, secret = _new_client(client_id or new_id(), "operator", details)
        if not CLIENT_ID.fullmatch(client.id) or ":" in client.id:
            raise RefusedError("A client id needs plain ASCII, with no space or colon.")
        add = self._store.insert(clients).values(**_columns(client)).on_conflict_do_nothing()
        if client.id not in self._resource_servers and await self._store.write(add):
            audit("oauth.client_added", client=client.id, name=details.client_name)
        elif not if_missing:
            raise RefusedError(f"There is already a client {client.id}.")
        return client, secret

    async def pin(self, url: str, details: Details) -> None:
        """Keep a metadata document as it is now, and never fetch it again."""
        columns = {**_columns(Client(url, "pinned", details)), "expires_at": None}
        upsert = self._store.insert(clients).values(**columns)
        await self._store.write(upsert.on_conflict_do_update(index_elements=["id"], set_=columns))
        audit("oauth.client_pinned", client=url)

    async def unpin(self, url: str) -> None:
        """Go back to fetching a document. The client's users stay signed in."""
        expires_at = now() + 2 * self._config.grant_lifetime
        if not await self._store.write(
            update(clients)
            .where(clients.c.id == url, clients.c.origin == "pinned")
            .values(origin="document", fresh_until=now(), expires_at=expires_at)
        ):
            raise RefusedError(f"{url} is not pinned.")
        audit("oauth.client_unpinned", client=url)

    async def reset_secret(self, client_id: str) -> str:
        """Replace a client's secret, and return the new one."""
        secret = new_credential()
        if not await self._store.write(
            update(clients)
            .where(clients.c.id == client_id, clients.c.secret_hash.is_not(None))
            .values(secret_hash=digest(secret))
        ):
            raise RefusedError(f"There is no client {client_id} with a secret.")
        audit("oauth.client_secret_reset", client=client_id)
        return secret

    async def remove(self, client_id: str) -> None:
        """Delete a client, with its grants and tokens."""
        if not await self._store.write(delete(clients).where(clients.c.id == client_id)):
            raise RefusedError(f"There is no client {client_id}.")
        audit("oauth.client_removed", client=client_id)

    async def _keep_document(self, client: Client, *, is_new: bool) -> None:
        columns = _columns(client)
        expiry = {"expires_at": now() + self._config.unused_client_lifetime}
        upsert = self._store.insert(clients).values(**columns, **expiry)
        replaceable = clients.c.origin == "document"  # an operator may have just pinned it
        if is_new:  # a row that is there all the same has expired, or is another worker's
            replaceable &= clients.c.expires_at <= now()
            columns |= expiry
        await self._store.write(
            upsert.on_conflict_do_update(index_elements=["id"], set_=columns, where=replaceable)
        )


def is_document_url(client_id: str) -> bool:
    """Whether a client id can be the URL of a metadata document, which needs a path."""
    return is_fetchable(client_id) and client_id.partition("?")[0].split("/", 3)[3] != ""


def _new_client(client_id: str, origin: Origin, details: Details) -> tuple[Client, str | None]:
    secret = new_credential() if details.token_endpoint_auth_method in SECRET_METHODS else None
    return Client(client_id, origin, details, digest(secret) if secret else None), secret


def _client(row: Record) -> Client:
    details = msgspec.convert(row.details, Details)
    return Client(row.id, row.origin, details, row.secret_hash, row.fresh_until)


def _columns(client: Client) -> dict[str, object]:
    return {
        "id": client.id,
        "origin": client.origin,
        "details": msgspec.to_builtins(client.details),
        "secret_hash": client.secret_hash,
        "fresh_until": client.fresh_until,
    }
