"""Telling clients that a resource has changed, on whichever worker they listen."""

from mcp_core.subscriptions import sessions
from mcp_core.subscriptions.engine import Subscriptions
from mcp_core.subscriptions.listening import listen
from mcp_core.subscriptions.publishing import notify
from mcp_core.subscriptions.reading import RECHECK_KEY
from mcp_core.subscriptions.watchers import Watcher, self_published, watch, watch_model

__all__ = [
    "RECHECK_KEY",
    "Subscriptions",
    "Watcher",
    "listen",
    "notify",
    "self_published",
    "sessions",
    "watch",
    "watch_model",
]
