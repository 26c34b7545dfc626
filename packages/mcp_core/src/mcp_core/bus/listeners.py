"""Handing messages to the listeners in this process."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context

from mcp_core.bus.protocol import Listener

logger = logging.getLogger("moorage.mcp")


class Listeners:
    """Each listener is called on the loop that added it, whichever thread brings the message."""

    def __init__(self) -> None:
        self._topics: dict[str, dict[Listener, asyncio.AbstractEventLoop]] = {}

    def add(self, topic: str, listener: Listener) -> Callable[[], None]:
        def remove() -> None:
            listeners = self._topics.get(topic, {})
            if listeners.pop(listener, None) and not listeners:
                del self._topics[topic]

        self._topics.setdefault(topic, {})[listener] = asyncio.get_running_loop()
        return remove

    def deliver(self, topic: str, data: bytes | None) -> None:
        for listener, loop in self._topics.get(topic, {}).copy().items():
            with suppress(RuntimeError):  # the loop has closed
                # In an empty context, or the sender's request would leak into the listener's work.
                loop.call_soon_threadsafe(self._call, topic, listener, data, context=Context())

    def report_gap(self) -> None:
        for topic in list(self._topics):
            self.deliver(topic, None)

    def _call(self, topic: str, listener: Listener, data: bytes | None) -> None:
        try:
            if listener in self._topics.get(topic, ()):
                listener(data)
        except Exception:
            logger.exception("A listener on the bus failed")
