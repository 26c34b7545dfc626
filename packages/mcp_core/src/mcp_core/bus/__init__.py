"""Everything that crosses workers: messages by topic, and a small store with expiry."""

from mcp_core.bus.memory import MemoryBus
from mcp_core.bus.protocol import Bus, BusUnavailableError, Listener
from mcp_core.bus.redis import RedisBus

__all__ = ["Bus", "BusUnavailableError", "Listener", "MemoryBus", "RedisBus"]
