"""The bus of a server that is one process."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from time import monotonic

from msgspec import Struct

from mcp_core.bus.listeners import Listeners
from mcp_core.bus.protocol import Listener

_OVERHEAD = 256  # about what Python spends on a record or a field, beyond its text


class _Record(Struct):
    fields: dict[str, bytes]
    size: int
    expires_at: float


class MemoryBus:
    """Past `max_bytes`, the store forgets the records that were written longest ago."""

    def __init__(self, max_bytes: int = 64 * 1024 * 1024) -> None:
        self._listeners = Listeners()
        self._records: OrderedDict[str, _Record] = OrderedDict()
        self._room = max_bytes

    def publish(self, topic: str, data: bytes) -> None:
        self._listeners.deliver(topic, data)

    def subscribe(self, topic: str, listener: Listener) -> Callable[[], None]:
        return self._listeners.add(topic, listener)

    async def write(self, key: str, fields: Mapping[str, bytes | None], seconds: float) -> None:
        merged = {**await self.read(key), **fields}
        self._forget(key)
        now = monotonic()
        if kept := {name: value for name, value in merged.items() if value is not None}:
            size = _OVERHEAD + sum(_OVERHEAD + len(name) + len(kept[name]) for name in kept)
            self._records[key] = _Record(kept, size, now + seconds)
            self._room -= size
        while self._records:
            oldest, record = next(iter(self._records.items()))
            if self._room >= 0 and record.expires_at > now:
                break
            self._forget(oldest)

    async def read(self, key: str) -> dict[str, bytes]:
        record = self._records.get(key)
        return dict(record.fields) if record and record.expires_at > monotonic() else {}

    async def healthy(self) -> bool:
        return True

    def running(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def _forget(self, key: str) -> None:
        if record := self._records.pop(key, None):
            self._room += record.size
