"""The token endpoints' own statements, run through SQLAlchemy with nothing around them."""

import asyncio
import os
from collections import deque
from collections.abc import Sequence
from itertools import cycle
from time import perf_counter

from sqlalchemy import Executable, bindparam

from app_kit.database import Database
from benchmarks.load import CONNECTIONS
from benchmarks.servers.work import RESOURCE
from mcp_oauth.clients.registry import _BY_ID
from mcp_oauth.config import DAY
from mcp_oauth.credentials import digest, new_id
from mcp_oauth.grants import Grant
from mcp_oauth.models import tokens
from mcp_oauth.store import Store, now
from mcp_oauth.tokens import _ADD_GRANT, _ADD_TOKEN, _BY_REFRESH, _CLAIM_REFRESH, _LIVE_ACCESS

# One token a query, where the server puts those that wait together into one.
_BY_ACCESS = _LIVE_ACCESS.where(tokens.c.access_hash == bindparam("hash"))


class BareSQL:
    """`pairs` are replies of the token endpoint, which nobody else may spend."""

    def __init__(self, url: str, pairs: Sequence[dict[str, str]]) -> None:
        self._url = url
        self._accesses = cycle([digest(pair["access_token"]) for pair in pairs])
        self._unspent = deque(digest(pair["refresh_token"]) for pair in pairs)

    async def rate(self, operation: str, seconds: float) -> float:
        """As many at once as the load generator sends, once the connections are open."""
        once, done = getattr(self, operation), 0

        async def repeat() -> None:
            nonlocal done
            while perf_counter() < started + seconds:
                await once()
                done += 1

        database = Database(self._url)
        self._store = Store(database)
        async with database.lifespan():
            await asyncio.gather(*(once() for _ in range(4 * CONNECTIONS)))
            started = perf_counter()
            await asyncio.gather(*(repeat() for _ in range(CONNECTIONS)))
            return done / (perf_counter() - started)

    async def issue(self) -> None:
        assert await self._store.row(_BY_ID, client="machine", now=now())
        grant = Grant(new_id(), "machine", None, RESOURCE, ("use",), now() + 600)
        await self._add_token(_ADD_GRANT, grant.columns() | {"redeemed_at": now()}, grant.id, None)

    async def refresh(self) -> None:
        old, new = self._unspent.popleft(), os.urandom(32)
        assert await self._store.row(_BY_ID, client="assistant", now=now())
        row = await self._store.row(_BY_REFRESH, hash=old, now=now())
        assert row
        claim = {"hash": old, "now": now(), "grace_from": now()}
        await self._add_token(_CLAIM_REFRESH, claim, row.id, new)
        self._unspent.append(new)

    async def introspect(self) -> None:
        assert await self._store.row(_BY_ACCESS, hash=next(self._accesses), now=now())

    async def _add_token(
        self, claim: Executable, values: dict[str, object], grant: str, refresh: bytes | None
    ) -> None:
        hashes = {"access_hash": os.urandom(32), "refresh_hash": refresh}
        times = {"issued_at": now(), "access_expires_at": now() + 600, "expires_at": now() + DAY}
        async with self._store.transaction() as connection:
            assert (await connection.execute(claim, values)).rowcount
            row = {"grant_id": grant, "scope": "use", **hashes, **times}
            await connection.execute(_ADD_TOKEN, row)
