"""Keeping a `@watch` generator running while its URI has subscribers."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing
from contextvars import Context
from time import monotonic
from typing import TYPE_CHECKING

from mcp_core.subscriptions.watchers import GeneratorWatcher

if TYPE_CHECKING:
    from mcp_core.subscriptions.topics import Topic

_FIRST_PAUSE = 0.1
_MAX_PAUSE = 30.0
_START_SECONDS = 1.0

logger = logging.getLogger("moorage.mcp")


class Feed:
    """One run of a generator, and the topics that it serves."""

    def __init__(
        self, key: object, watcher: GeneratorWatcher, values: Mapping[str, object], is_certain: bool
    ) -> None:
        self.key = key
        self.topics: set[Topic] = set()
        # It outlives its first subscriber, and so inherits nothing from that request.
        self.task = asyncio.create_task(self._run(watcher, values, is_certain), context=Context())

    async def _run(
        self, watcher: GeneratorWatcher, values: Mapping[str, object], is_certain: bool
    ) -> None:
        pause = _FIRST_PAUSE
        while True:
            started = monotonic()
            # It cannot say when it is ready, so a read catches what changed while it started.
            look = asyncio.get_running_loop().call_later(_START_SECONDS, self._fire, False)
            try:
                async with aclosing(watcher.start(values)) as changes:
                    async for _ in changes:
                        self._fire(is_certain)
                        await asyncio.sleep(0)  # in case it never waits
            except (Exception, asyncio.CancelledError) as error:  # what it awaits may be cancelled
                if isinstance(error, Exception) or not self.task.cancelling():
                    logger.exception("The watcher %s failed", watcher.place)
            finally:
                look.cancel()
            if self.task.cancelling():
                return
            if monotonic() - started > _MAX_PAUSE:
                pause = _FIRST_PAUSE
            await asyncio.sleep(pause)
            pause = min(pause * 2, _MAX_PAUSE)

    def _fire(self, is_certain: bool) -> None:
        for topic in self.topics:
            topic.fire(is_certain)
