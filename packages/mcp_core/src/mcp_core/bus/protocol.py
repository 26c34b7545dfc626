"""What a bus must do."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeAlias

from mcp_types import INTERNAL_ERROR

from mcp_core.errors import ProtocolError

Listener: TypeAlias = Callable[[bytes | None], None]
"""Called on the event loop with each message, or with None if some may have been lost."""


class BusUnavailableError(ProtocolError):
    """The store cannot be reached. Left alone, it reaches the client as a 503."""

    def __init__(self) -> None:
        message = "The server's shared state cannot be reached at the moment. Try again."
        super().__init__(message, INTERNAL_ERROR, status=503, headers={"retry-after": "2"})


class Bus(Protocol):
    """Joins the workers of one server. Only the store's two methods can fail."""

    def publish(self, topic: str, data: bytes) -> None:
        """Send to the topic's listeners on every worker, in order. From any thread; never waits."""

    def subscribe(self, topic: str, listener: Listener) -> Callable[[], None]:
        """Listen from this moment, until the function that is returned is called."""

    async def write(self, key: str, fields: Mapping[str, bytes | None], seconds: float) -> None:
        """Set fields of a record, remove those that are None, and keep it for `seconds` more."""

    async def read(self, key: str) -> dict[str, bytes]:
        """A record's fields. One that has expired has none."""

    async def healthy(self) -> bool:
        """Whether messages reach the other workers."""

    def running(self) -> AbstractAsyncContextManager[None]:
        """Stay connected while a worker serves."""
