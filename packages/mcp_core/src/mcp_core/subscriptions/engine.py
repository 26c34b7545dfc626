"""One worker's subscriptions: it pairs resources with watchers, and hands changes to topics."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from litestar import Litestar
from litestar.types import ASGIApp, Receive, Scope, Send

from mcp_core.bus import Bus
from mcp_core.catalog import ResourceEntry
from mcp_core.errors import DeclarationError
from mcp_core.subscriptions.changes import TOPIC, Change, decode, stem_of
from mcp_core.subscriptions.publishing import Publisher, current
from mcp_core.subscriptions.topics import Family, Topic
from mcp_core.subscriptions.watchers import GeneratorWatcher, Watcher

if TYPE_CHECKING:
    from mcp_core.config import Config
    from mcp_core.server import Server


class Subscriptions:
    def __init__(self, config: "Config", bus: Bus) -> None:
        self._watchers = [*dict.fromkeys(config.watchers)]
        for watcher in self._watchers:
            if not isinstance(watcher, Watcher):
                fix = "Make each with @watch, watch_model or self_published."
                raise DeclarationError("MCPPlugin", f"{watcher!r} is in `watchers`. {fix}")
            watcher.adopt()
        if not config.recheck_seconds > 0:
            raise DeclarationError("MCPPlugin", "make recheck_seconds more than zero.")
        is_named = config.redis_url and config.bus is None
        address = (config.redis_url, config.name) if is_named else id(bus)
        self._publisher = Publisher(self._watchers, bus, address)
        self._by_server: dict[Server, dict[str, Family]] = {}
        self._by_stem: dict[str, list[Family]] = defaultdict(list)

    def check(self, servers: "Sequence[Server]") -> None:
        """Stop start-up unless watchers and subscribable resources pair up."""
        for server in servers:
            for entry in server.catalog.resources.values():
                if entry.options.subscribe:
                    family = self._family(entry, re.findall(r"\{(\w+)", server.path))
                    self._by_server.setdefault(server, {})[entry.name] = family
                    self._by_stem[stem_of(entry.template)].append(family)
        for watcher in self._watchers:
            if watcher.stem not in self._by_stem:
                problem = f"no resource with the URI {watcher.stem} has subscribe=True. Set it."
                raise DeclarationError(watcher.place, problem)
            families = self._by_stem[watcher.stem]
            known = {name for each in families for name in (*each.key_names, *each.query_names)}
            for name in sorted(set(watcher.names()) - known):
                raise DeclarationError(
                    watcher.place,
                    f"{name!r} is neither a variable of the resource nor a path parameter of its "
                    f"endpoint. Those are: {', '.join(sorted(known)) or 'none'}.",
                )

    @contextmanager
    def running(self, app: Litestar) -> Iterator[None]:
        with ExitStack() as stack:
            if self._watchers:
                stack.callback(self._stop)
                stack.callback(self._publisher.bus.subscribe(TOPIC, self._hear))
                stack.callback(setattr, app, "asgi_handler", app.asgi_handler)
                app.asgi_handler = self._marking(app.asgi_handler)
                self._publisher.is_serving = True
            yield

    def family_of(self, server: "Server", uri: str) -> tuple[Family, dict[str, Any]] | None:
        """The subscribable resource that a URI names, and the values of its variables."""
        if len(uri) > server.config.limits.uri_length:
            return None
        if (families := self._by_server.get(server)) and (found := server.catalog.match(uri)):
            entry, variables = found
            if entry.name in families:
                return families[entry.name], variables
        return None

    def _family(self, entry: ResourceEntry, path_params: Sequence[str]) -> Family:
        stem = stem_of(entry.template)
        watchers = [watcher for watcher in self._watchers if watcher.stem == stem]
        if not watchers:
            near = get_close_matches(stem, [watcher.stem for watcher in self._watchers], n=1)
            raise DeclarationError(
                entry.place,
                f"subscribe=True needs a watcher. Add one for {stem} to MCPPlugin(watchers=[...]) "
                "with @watch, watch_model or self_published."
                + "".join(f" The nearest is for {each}." for each in near),
            )
        feeders = [watcher for watcher in watchers if isinstance(watcher, GeneratorWatcher)]
        return Family(entry, path_params, feeders)

    def _marking(self, app: ASGIApp) -> ASGIApp:
        """Let `notify` and `watch_model` know whose request they are in."""

        async def marked(scope: Scope, receive: Receive, send: Send) -> None:
            outer = current.get()
            current.set(self._publisher)
            try:
                await app(scope, receive, send)
            finally:
                current.set(outer)

        return marked

    def _hear(self, data: bytes | None) -> None:
        topics: dict[Topic, bool] = {}
        if data is None:
            families = (family for each in self._by_stem.values() for family in each)
            topics = {topic: True for family in families for topic in family.concerned({})}
        for change in decode(data) if data else ():
            for family, values in self._meanings(change):
                # A change that does not say whose it is could be any tenant's.
                is_certain = change.is_certain and values.keys() >= set(family.path_params)
                for topic in family.concerned(values):
                    topics[topic] = is_certain or topics.get(topic, False)
        for topic, is_certain in topics.items():
            topic.fire(is_certain)

    def _meanings(self, change: Change) -> Iterator[tuple[Family, dict[str, Any]]]:
        values = dict(change.values)
        if change.uri is None:
            yield from ((family, values) for family in self._by_stem.get(change.stem, ()))
            return
        for server in self._by_server:
            if found := self.family_of(server, change.uri):
                yield found[0], values | found[1]

    def _stop(self) -> None:
        self._publisher.is_serving = False
        for families in self._by_stem.values():
            for family in families:
                family.stop()
