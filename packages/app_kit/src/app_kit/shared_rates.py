"""The count that workers share on Redis. `app_kit.rates` imports it only when there is one."""

import asyncio
import logging
from collections.abc import Awaitable
from hashlib import blake2b
from math import ceil
from time import monotonic, time

from limits.aio.storage import RedisStorage
from limits.errors import StorageError
from redis.asyncio import BlockingConnectionPool

TIMEOUT = 0.5
RETRY_AFTER = 5.0

logger = logging.getLogger(__name__)

Rate = tuple[int, int]
Key = tuple[str, ...]


class SharedCounts:
    """After a failure Redis is left alone for a while, so that nobody waits for it."""

    def __init__(self, url: str) -> None:
        self.pool = BlockingConnectionPool.from_url(url, max_connections=20)
        self._storage = RedisStorage(
            url,
            wrap_exceptions=True,
            implementation="redispy",
            key_prefix="moorage:rate",
            connection_pool=self.pool,  # type: ignore[arg-type]
        )
        self._retry_at = 0.0

    async def wait(self, rate: Rate, key: Key, own: int | None, *, use: bool) -> int | None:
        """The seconds to wait by the shared count, or `own` while Redis is down."""
        return await self._attempt(self._ask(rate, key, use), own) if self._may_try() else own

    async def clear(self, rate: Rate, key: Key) -> None:
        if self._may_try():
            await self._attempt(self._storage.clear(_name(rate, key)), None)

    async def _ask(self, rate: Rate, key: Key, use: bool) -> int | None:
        (allowed, seconds), name, storage = rate, _name(rate, key), self._storage
        uses = await storage.incr(name, seconds) if use else await storage.get(name) + 1
        return None if uses <= allowed else max(1, ceil(await storage.get_expiry(name) - time()))

    def _may_try(self) -> bool:
        if self._retry_at:
            if monotonic() < self._retry_at:
                return False
            self._retry_at = monotonic() + RETRY_AFTER  # this request alone tries again
        return True

    async def _attempt(self, call: Awaitable[int | None], otherwise: int | None) -> int | None:
        try:
            async with asyncio.timeout(TIMEOUT):
                result = await call
        except (OSError, StorageError):
            if not self._retry_at:
                logger.warning("Redis does not answer: each worker now counts rates by itself")
            self._retry_at = monotonic() + RETRY_AFTER
            return otherwise
        self._retry_at = 0.0
        return result


def _name(rate: Rate, key: Key) -> str:
    return blake2b(ascii((rate, key)).encode(), digest_size=16).hexdigest()
