"""What outlasts a quick answer: subscriptions, long calls and questions to the user."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from litestar import Litestar

from mcp_core.config import Config
from mcp_core.context import RequestContext

if TYPE_CHECKING:
    from mcp_core.server import Server

Bus = Any
Watcher = Any


class Live:
    """One worker's live state, shared by its servers."""

    def __init__(self, config: Config) -> None:
        self.config = config

    def check(self, servers: "Sequence[Server]") -> None:
        """Stop start-up if a subscribable resource has no watcher."""

    @asynccontextmanager
    async def running(self, app: Litestar) -> AsyncIterator[None]:
        yield

    def supervise(self, ctx: RequestContext) -> AbstractContextManager[None]:
        """Hold `ctx.entry`'s call to its time limit, and cancel it when the client asks."""
        return nullcontext()
