from collections import Counter
from contextlib import AsyncExitStack

import pytest

from mcp_core import Resource
from mcp_core.subscriptions import self_published, subscriber, topics
from tests.support.servers import serve
from tests.support.wire import mcp_app


class Hotel:
    """Rooms in a dict. A room that holds an exception raises it."""

    template = "app://rooms/{id}"

    def __init__(self, stack):
        self.rooms = rooms = {1: "Oak", 2: "Elm", 7: "Ash"}
        self.reads = reads = Counter()
        self._stack = stack

        class RoomResource(Resource):
            uri = self.template + "{?view,floor}"
            subscribe = True

            async def read(self, id: int, view: str = "", floor: int = 0) -> str | None:
                reads[id] += 1
                room = rooms.get(id)
                if isinstance(room, Exception):
                    raise room
                return await room(self) if callable(room) else room

        self.resource = RoomResource

    def app(self, *handlers, primitives=(), **plugin):
        plugin.setdefault("watchers", [self_published(self.template)])
        return mcp_app(*handlers, primitives=[self.resource, *primitives], **plugin)

    async def serve(self, *handlers, **plugin):
        """Start one more worker, and return its endpoint."""
        return await self._stack.enter_async_context(serve(self.app(*handlers, **plugin))) + "/mcp"


@pytest.fixture
async def hotel():
    async with AsyncExitStack() as stack:
        yield Hotel(stack)


@pytest.fixture(autouse=True)
def short_bursts(monkeypatch):
    for module in (topics, subscriber):
        monkeypatch.setattr(module, "BURST_SECONDS", 0.01)
