"""Rate limits in fixed windows. A rate is text such as `"600/minute"` or `"10/15 minutes"`."""

from collections import OrderedDict
from math import ceil
from time import monotonic

MAX_KEYS = 100_000  # for each rate, in each worker; past it the oldest window is forgotten


def parse_rate(rate: str) -> tuple[int, int]:
    """A rate's count and its seconds. Call it at start-up to refuse a wrong one there."""
    from limits import parse_many  # slow to import, and every command imports this module

    try:
        (item,) = parse_many(rate)
    except ValueError:
        raise ValueError(f"{rate!r} is not a rate. Write it like '600/minute'.") from None
    return item.amount, item.get_expiry()


class RateLimiter:
    """Counts across workers on Redis, and in this worker alone without it or while it is down."""

    def __init__(self, redis_url: str | None = None) -> None:
        self._counts: dict[str, _Counts] = {}
        self._redis = None
        if redis_url:
            from app_kit.shared_rates import SharedCounts  # needs an extra

            self._redis = SharedCounts(redis_url)

    async def hit(self, rate: str, *key: str) -> int | None:
        """Count one use. Returns the seconds to wait if it is over the rate, and else None."""
        counts = self._counts.get(rate) or self._counts_for(rate)
        wait = counts.add(hash(key), 1)
        return await self._redis.wait(counts.rate, key, wait, use=True) if self._redis else wait

    async def test(self, rate: str, *key: str) -> int | None:
        """What `hit` would return, without counting."""
        counts = self._counts_for(rate)
        wait = counts.add(hash(key), 0)
        return await self._redis.wait(counts.rate, key, wait, use=False) if self._redis else wait

    async def clear(self, rate: str, *key: str) -> None:
        """Forget the uses of a key."""
        counts = self._counts_for(rate)
        counts.windows.pop(hash(key), None)
        if self._redis:
            await self._redis.clear(counts.rate, key)

    async def aclose(self) -> None:
        """Close the connections to Redis."""
        if self._redis:
            await self._redis.pool.disconnect()

    def _counts_for(self, rate: str) -> "_Counts":
        if rate not in self._counts:
            self._counts[rate] = _Counts(parse_rate(rate))
        return self._counts[rate]


class _Counts:
    """One worker's windows for one rate.

    The memory storage of `limits` has no bound, and scans every key again and again under load.
    Keys are kept as their salted hashes, so that a caller cannot choose their size.
    """

    def __init__(self, rate: tuple[int, int]) -> None:
        self.rate = rate
        self.allowed, self.seconds = rate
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
