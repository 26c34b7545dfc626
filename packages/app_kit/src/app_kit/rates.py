"""Rate limits in fixed windows. A rate is text such as `"600/minute"` or `"10/15 minutes"`."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from hashlib import blake2b
from math import ceil
from time import monotonic, time

import limits
from limits.aio.storage import RedisStorage

MAX_KEYS = 100_000  # for each rate, in each worker; past it the oldest window is forgotten
_REDIS_TIMEOUT = 0.5
_REDIS_RETRY = 5.0

logger = logging.getLogger(__name__)


def parse_rate(rate: str) -> tuple[int, int]:
    """A rate's count and its seconds. Call it at start-up to refuse a wrong one there."""
    try:
        (item,) = limits.parse_many(rate)
    except ValueError:
        raise ValueError(f"{rate!r} is not a rate. Write it like '600/minute'.") from None
    return item.amount, item.get_expiry()


class RateLimiter:
    """Counts across workers on Redis, and in this worker alone without it or while it is down."""

    def __init__(self, redis_url: str | None = None) -> None:
        self._counts: dict[str, _Counts] = {}
        self._redis = _Redis(redis_url) if redis_url else None

    async def hit(self, rate: str, *key: str) -> int | None:
        """Count one use. Returns the seconds to wait if it is over the rate, and else None."""
        counts = self._counts.get(rate) or self._counts_for(rate)
        wait = counts.add(hash(key), 1)
        return await self._redis.wait(counts, key, wait, use=True) if self._redis else wait

    async def test(self, rate: str, *key: str) -> int | None:
        """What `hit` would return, without counting."""
        counts = self._counts_for(rate)
        wait = counts.add(hash(key), 0)
        return await self._redis.wait(counts, key, wait, use=False) if self._redis else wait

    async def clear(self, rate: str, *key: str) -> None:
        """Forget the uses of a key."""
        counts = self._counts_for(rate)
        counts.windows.pop(hash(key), None)
        if self._redis:
            await self._redis.clear(counts, key)

    async def aclose(self) -> None:
        """Close the connections to Redis."""
        if self._redis:
            await self._redis.pool.disconnect()

    def _counts_for(self, rate: str) -> "_Counts":
        if rate not in self._counts:
            self._counts[rate] = _Counts(*parse_rate(rate))
        return self._counts[rate]


class _Counts:
    """One worker's windows for one rate.

    The memory storage of `limits` has no bound, and scans every key again and again under load.
    Keys are kept as their salted hashes, so that a caller cannot choose their size.
    """

    def __init__(self, allowed: int, seconds: int) -> None:
        self.allowed = allowed
        self.seconds = seconds
        self.windows: OrderedDict[int, list[float]] = OrderedDict()  # [end, uses], oldest first

    def add(self, key: int, uses: int) -> int | None:
        now = monotonic()
        window = self.windows.get(key)
        if window is None or window[0] <= now:
            window = [now + self.seconds, 0]
            if uses:
                self._open(key, window, now)
        wait = ceil(window[0] - now) if window[1] >= self.allowed else None
        window[1] += uses
        return wait

    def _open(self, key: int, window: list[float], now: float) -> None:
        windows = self.windows
        windows[key] = window
        windows.move_to_end(key)
        while len(windows) > MAX_KEYS or next(iter(windows.values()))[0] <= now:
            windows.popitem(last=False)


class _Redis:
    """The shared count. After a failure it is left alone for a while, so that nobody waits."""

    def __init__(self, url: str) -> None:
        from redis.asyncio import BlockingConnectionPool  # an extra, and slow to import

        self.pool = BlockingConnectionPool.from_url(url, max_connections=20)
        self._storage = RedisStorage(
            url,
            wrap_exceptions=True,
            implementation="redispy",
            key_prefix="moorage:rate",
            connection_pool=self.pool,  # type: ignore[arg-type]
        )
        self._retry_at = 0.0

    async def wait(
        self, counts: _Counts, key: tuple[str, ...], own: int | None, *, use: bool
    ) -> int | None:
        async def ask() -> int | None:
            name = _name(counts, key)
            storage = self._storage
            uses = await storage.incr(name, counts.seconds) if use else await storage.get(name) + 1
            if uses <= counts.allowed:
                return None
            return max(1, ceil(await storage.get_expiry(name) - time()))

        return await self._attempt(ask, own)

    async def clear(self, counts: _Counts, key: tuple[str, ...]) -> None:
        await self._attempt(lambda: self._storage.clear(_name(counts, key)), None)

    async def _attempt(
        self, call: Callable[[], Awaitable[int | None]], otherwise: int | None
    ) -> int | None:
        if self._retry_at:
            if monotonic() < self._retry_at:
                return otherwise
            self._retry_at = monotonic() + _REDIS_RETRY  # this request alone tries again
        try:
            async with asyncio.timeout(_REDIS_TIMEOUT):
                result = await call()
        except (OSError, limits.errors.StorageError):
            if not self._retry_at:
                logger.warning("Redis does not answer: each worker now counts rates by itself")
            self._retry_at = monotonic() + _REDIS_RETRY
            return otherwise
        self._retry_at = 0.0
        return result


def _name(counts: _Counts, key: tuple[str, ...]) -> str:
    return blake2b(
        ascii((counts.allowed, counts.seconds, key)).encode(), digest_size=16
    ).hexdigest()
