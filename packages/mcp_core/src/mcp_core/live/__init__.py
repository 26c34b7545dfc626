"""What outlasts a quick answer: subscriptions, long calls and questions to the user."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from signal import SIGINT, SIGTERM
from typing import TYPE_CHECKING

from litestar import Litestar

from mcp_core.asking.state import RequestStates
from mcp_core.bus import Bus, MemoryBus, RedisBus
from mcp_core.config import Config
from mcp_core.legacy.sessions import Sessions
from mcp_core.live.calls import Calls
from mcp_core.live.signals import on_signal
from mcp_core.live.streams import Streams
from mcp_core.subscriptions import Subscriptions

if TYPE_CHECKING:
    from mcp_core.server import Server


class Live:
    """One worker's live state, shared by its servers."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.bus: Bus = config.bus or (
            RedisBus(config.redis_url, config.name) if config.redis_url else MemoryBus()
        )
        self.streams = Streams(config.limits)
        self.calls = Calls(config.limits.call_seconds, self.streams)
        self.supervise = self.calls.supervise
        self.states = RequestStates(config.secret_keys)
        self.sessions = Sessions(config, self.bus, self.calls)
        self.subscriptions = Subscriptions(config, self.bus)

    def check(self, servers: "Sequence[Server]") -> None:
        """Stop start-up if a subscribable resource has no watcher."""
        self.subscriptions.check(servers)

    @asynccontextmanager
    async def running(self, app: Litestar) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.bus.running())
            stack.enter_context(self.subscriptions.running(app))
            stack.enter_context(self.sessions.running())
            stack.enter_context(self.streams.running())
            for number in (SIGTERM, SIGINT):
                stack.enter_context(on_signal(number, self.streams.close))
            yield
