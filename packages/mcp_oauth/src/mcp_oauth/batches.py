"""Makes one query of the look-ups that wait at the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

MAX_BATCH = 250
TIMEOUT = 4.0

T = TypeVar("T")


@dataclass
class _Batch(Generic[T]):
    tokens: set[str] = field(default_factory=set)
    found: Mapping[str, T] | None = None
    error: Exception | None = None


class Batches(Generic[T]):
    """One query runs at a time. It begins after its callers asked, so no answer is stale."""

    def __init__(self, query: Callable[[set[str]], Awaitable[Mapping[str, T]]]) -> None:
        self._query = query
        self._next = _Batch[T]()
        self._lock = asyncio.Lock()

    async def find(self, token: str) -> T | None:
        """What the query finds for a token. Raises `ConnectionError` if it fails."""
        if len(self._next.tokens) >= MAX_BATCH:
            self._next = _Batch()
        batch = self._next
        batch.tokens.add(token)
        async with self._lock:
            if batch.found is None and batch.error is None:
                await self._run(batch)
        if batch.found is None:
            raise ConnectionError(f"Tokens cannot be read: {batch.error!r}") from batch.error
        return batch.found.get(token)

    async def _run(self, batch: _Batch[T]) -> None:
        if self._next is batch:
            self._next = _Batch()
        try:
            async with asyncio.timeout(TIMEOUT):
                batch.found = await self._query(batch.tokens)
        except Exception as error:
            batch.error = error
