"""Deleting expired rows. No look-up depends on it: each checks `expires_at` itself."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sqlalchemy import delete, select

from mcp_oauth.models import metadata
from mcp_oauth.store import STORAGE_ERRORS, Store, now

INTERVAL = 600
_BATCH = 500  # rows in one transaction, so that requests never wait long for SQLite's write lock

logger = logging.getLogger(__name__)


async def purge(store: Store) -> int:
    """Delete what has expired, and count it. Any number of workers may do this at once."""
    total = 0
    for table in reversed(metadata.sorted_tables):  # a table before those that it refers to
        if "expires_at" not in table.c:
            continue
        (key,) = table.primary_key
        expired = table.c.expires_at <= now()
        batch = select(key).where(expired).limit(_BATCH).with_for_update(skip_locked=True)
        while count := await store.write(delete(table).where(key.in_(batch))):
            total += count
    return total


@asynccontextmanager
async def purging(store: Store) -> AsyncIterator[None]:
    """Purge in the background while the block runs."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(INTERVAL * random.uniform(0.5, 1))  # workers take turns
            try:
                await purge(store)
            except STORAGE_ERRORS as error:
                logger.warning("Expired rows were not purged this time: %r", error)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
