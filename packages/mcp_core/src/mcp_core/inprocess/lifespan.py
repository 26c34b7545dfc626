"""Starting and stopping an app that no server runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from litestar import Litestar

_KEY = "mcp_inprocess_lifespan"


class _Lifespan:
    """In a task of its own, since the caller that starts it need not be the last to leave."""

    def __init__(self, app: Litestar) -> None:
        self.users = 0
        self.started, self.stop = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._run(app))
        self.task.add_done_callback(lambda _: self.started.set())

    async def _run(self, app: Litestar) -> None:
        async with app.lifespan():
            self.started.set()
            await self.stop.wait()


@asynccontextmanager
async def running(app: Litestar) -> AsyncIterator[None]:
    """Hold the app's lifespan open. Callers that overlap share one."""
    while (lifespan := app.state.get(_KEY)) and lifespan.stop.is_set() and not lifespan.task.done():
        await asyncio.wait([lifespan.task])
    if lifespan is None or lifespan.task.done():
        lifespan = app.state[_KEY] = _Lifespan(app)
    lifespan.users += 1
    try:
        await lifespan.started.wait()
        if lifespan.task.done():
            lifespan.task.result()
        yield
    finally:
        lifespan.users -= 1
        if not lifespan.users:
            lifespan.stop.set()
            await lifespan.task
