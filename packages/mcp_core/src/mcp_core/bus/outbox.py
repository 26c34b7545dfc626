"""Publishing to Redis from any thread or process, without making the publisher wait."""

import logging
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from redis import Redis

TIMEOUT = 2.0
MAX_WAITING = 10_000

logger = logging.getLogger("moorage.mcp")

T = TypeVar("T")


class Outbox(Generic[T]):
    """One thread hands what has gathered to `send`. Python lets it finish before it exits."""

    def __init__(self, url: str, send: "Callable[[Redis, list[T]], None]") -> None:
        from redis import ConnectionPool, Redis  # an extra, and slow to import

        pool = ConnectionPool.from_url(url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT)
        self.database = int(pool.connection_kwargs.get("db", 0))
        self.has_lost = False
        """Set when a message is dropped. Whoever makes up for the loss clears it."""
        self.is_failing = False
        self._client = Redis.from_pool(pool)
        self._send = send
        self._start()

    def _start(self) -> None:
        self._pid = os.getpid()
        self._thread = ThreadPoolExecutor(1, "mcp-bus")
        self._waiting: deque[T] = deque()
        self._is_due = False

    def put(self, message: T) -> None:
        if self._pid != os.getpid():  # threads do not survive a fork
            self._start()
        if len(self._waiting) >= MAX_WAITING:
            self.has_lost = True
            return
        self._waiting.append(message)
        if not self._is_due:
            self._is_due = True
            try:
                self._thread.submit(self._drain)
            except RuntimeError:  # Python is exiting, and starts no more threads
                self._drain()

    def flush(self) -> None:
        """Wait until what was put has been sent, unless Redis is known to be away."""
        if not self.is_failing:
            with suppress(RuntimeError):
                wait([self._thread.submit(self._drain)], TIMEOUT)

    def close(self) -> None:
        """Send what is waiting, and let go of the thread and the connection until the next use."""
        thread = self._thread
        self._thread = ThreadPoolExecutor(1, "mcp-bus")
        thread.shutdown()
        self._client.close()

    def _drain(self) -> None:
        self._is_due = False
        if not (batch := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        try:
            self._send(self._client, batch)
        except Exception as error:
            if not self.is_failing:
                logger.warning("Events cannot be published to Redis: %s", error)
            self.has_lost = self.is_failing = True
        else:
            self.is_failing = False
