"""Getting a change from the code that made it to the server that it concerns."""

import asyncio
import logging
import os
from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import msgspec

from app_kit.settings import environment
from mcp_core.bus import Bus, RedisBus
from mcp_core.bus.outbox import Outbox
from mcp_core.bus.redis import Frame, channel_of
from mcp_core.subscriptions.changes import TOPIC, Change, encode, spell
from mcp_core.subscriptions.watchers import Watcher

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger("moorage.mcp")


class Publisher:
    """An app that has watchers. Those with the same `address` are workers of one server."""

    def __init__(self, watchers: Collection[Watcher], bus: Bus, address: object) -> None:
        self.watchers = watchers
        self.bus = bus
        self.address = address
        self.is_serving = False
        _publishers[self] = None


_publishers = WeakKeyDictionary[Publisher, None]()
current = ContextVar[Publisher | None]("mcp_publisher", default=None)
"""The app whose request this is."""


def notify(uri: str, /, **path_params: object) -> None:
    """Tell a resource's subscribers that it has changed. Call it once the change is committed.

    It works from a request, a thread or another process, and an outage of Redis does not fail it.

    Args:
        uri: The resource. Without a query, every query form of it has changed.
        **path_params: On a controller's endpoint, whose resource it is, as in `account_id=7`.
    """
    if not isinstance(uri, str):
        raise TypeError(f"notify() takes a URI as a string, not {type(uri).__name__}.")
    bound = tuple((name, spell(value)) for name, value in path_params.items())
    change = Change(uri=uri, values=bound)
    if not publish([change], lambda watcher: watcher.covers(uri)):
        _warn_once("notify(%r) reached nobody: it needs a watcher here, or REDIS_URL", uri)


def publish(changes: Collection[Change], is_source: Callable[[Watcher], bool]) -> bool:
    """Send changes to the app whose watcher they come from. False if there is no way to.

    Where it could be one of several apps, each is only asked to look for itself. A job with no
    event loop waits until the changes have left, since some job runners end a process abruptly.
    """
    own = current.get()
    if own is not None and any(map(is_source, own.watchers)):
        own.bus.publish(TOPIC, encode(changes))
        return True
    may_wait = not _is_on_a_loop()
    known = (reference() for reference in _publishers.keyrefs())
    apps = [app for app in known if app is not None and any(map(is_source, app.watchers))]
    apps = [app for app in apps if app.is_serving] or apps
    servers = {app.address: app for app in apps}.values()
    for app in servers:
        app.bus.publish(TOPIC, encode(changes, is_certain=own is None and len(servers) == 1))
        if may_wait and not app.is_serving and isinstance(app.bus, RedisBus):
            app.bus.flush()
    if servers or own is not None:
        return bool(servers)
    if (outbox := _outbox_of_job(os.environ.get("REDIS_URL"))) is None:
        return False
    outbox.put(changes)
    if may_wait:
        outbox.flush()
    return True


@lru_cache(maxsize=1)
def _outbox_of_job(url: str | None) -> Outbox[Collection[Change]] | None:
    """For a process with no app, and so no server's name: Redis knows who is listening."""
    if not (url := url or environment().get("REDIS_URL")):
        return None

    def send(client: "Redis", batches: list[Collection[Change]]) -> None:
        channels = client.pubsub_channels(channel_of(outbox.database, "*"))
        changes = dict.fromkeys(change for batch in batches for change in batch)
        frame = Frame("job", TOPIC, encode(changes, is_certain=len(channels) == 1))
        for channel in channels:
            client.publish(channel, msgspec.msgpack.encode(frame))

    outbox = Outbox(url, send)
    return outbox


def _is_on_a_loop() -> bool:
    try:
        return asyncio.get_running_loop() is not None
    except RuntimeError:
        return False


_warn_once = lru_cache(logger.warning)
