"""Who is subscribed to what on this worker, found by what a URI means and not how it is spelled."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from mcp_core.catalog import ResourceEntry
from mcp_core.subscriptions.changes import Text, spell, speller
from mcp_core.subscriptions.feeds import Feed
from mcp_core.subscriptions.watchers import GeneratorWatcher

if TYPE_CHECKING:
    from mcp_core.subscriptions.subscriber import Subscription

BURST_SECONDS = 0.1
"""After a change is sent, those that follow within this time are sent as one."""

Key: TypeAlias = tuple[Text | None, ...]


class Topic:
    """The subscriptions to one meaning of a URI."""

    __slots__ = ("_held", "_pause", "family", "feeds", "key", "query", "subscriptions")

    def __init__(self, family: "Family", key: Key, query: Key) -> None:
        self.family = family
        self.key = key
        self.query = query
        self.subscriptions: set[Subscription] = set()
        self.feeds: Sequence[Feed] = ()
        self._pause: asyncio.TimerHandle | None = None
        self._held: bool | None = None

    @property
    def values(self) -> dict[str, Text]:
        names = [*self.family.key_names, *self.family.query_names]
        pairs = zip(names, [*self.key, *self.query], strict=True)
        return {name: value for name, value in pairs if value is not None}

    def fire(self, is_certain: bool) -> None:
        if self._pause is not None:
            self._held = self._held or is_certain
            return
        self._pause = asyncio.get_running_loop().call_later(BURST_SECONDS, self._resume)
        for subscription in self.subscriptions:
            subscription.hear(is_certain)

    def _resume(self) -> None:
        held, self._held, self._pause = self._held, None, None
        if held is not None:
            self.fire(held)


class Family:
    """The topics of one subscribable resource on one endpoint."""

    def __init__(
        self, entry: ResourceEntry, path_params: Sequence[str], feeders: Sequence[GeneratorWatcher]
    ) -> None:
        template = entry.template
        self.entry = entry
        self.path_params = path_params
        self.query_names = sorted(template.query_variable_names)
        in_path = [name for name in template.variable_names if name not in self.query_names]
        self.key_names = [*dict.fromkeys([*in_path, *path_params])]
        self.reads = asyncio.Semaphore(8)
        """Bounds the reads that nobody asked for, so that they leave the database to callers."""
        self.quiet_until = 0.0
        """When a failure of those reads is next worth a line in the log."""
        self._feeders = feeders
        self._feeds: dict[object, Feed] = {}
        self._spellers = {name: speller(schema) for name, schema in entry.variables.items()}
        self._topics: dict[Key, dict[Key, Topic]] = {}

    def join(
        self, subscription: "Subscription", variables: Mapping[str, Any], bound: Mapping[str, Any]
    ) -> Topic:
        key, query = self._keys({**variables, **{k: spell(value) for k, value in bound.items()}})
        forms = self._topics.setdefault(key, {})
        topic = forms.get(query) or forms.setdefault(query, Topic(self, key, query))
        topic.subscriptions.add(subscription)
        return topic

    def feed(self, topic: Topic) -> None:
        """Start the topic's generators, now that someone who may read it is subscribed."""
        if self._feeders and not topic.feeds:
            topic.feeds = [self._feed(watcher, topic) for watcher in self._feeders]

    def leave(self, subscription: "Subscription", topic: Topic) -> None:
        topic.subscriptions.remove(subscription)
        if topic.subscriptions:
            return
        del self._topics[topic.key][topic.query]
        if not self._topics[topic.key]:
            del self._topics[topic.key]
        for feed in topic.feeds:
            feed.topics.remove(topic)
            if not feed.topics:
                self._feeds.pop(feed.key).task.cancel()

    def concerned(self, values: Mapping[str, Any]) -> Iterator[Topic]:
        """The topics that agree with these values. What either side leaves out agrees."""
        key, query = self._keys(values)
        keys = [each for each in self._topics if _agree(each, key)] if None in key else [key]
        for each in keys:
            forms = self._topics.get(each, {}).values()
            yield from (topic for topic in forms if _agree(topic.query, query))

    def stop(self) -> None:
        for feed in self._feeds.values():
            feed.task.cancel()

    def _feed(self, watcher: GeneratorWatcher, topic: Topic) -> Feed:
        """Query forms and tenants share a generator, unless it asks for what sets them apart."""
        values = {
            name: value
            for name, value in topic.values.items()
            if watcher.takes(name) or not (name in self.query_names or name in self.path_params)
        }
        key = (watcher, *values.items())
        if key not in self._feeds:
            is_certain = all(map(watcher.takes, self.path_params))
            self._feeds[key] = Feed(key, watcher, values, is_certain)
        self._feeds[key].topics.add(topic)
        return self._feeds[key]

    def _keys(self, values: Mapping[str, Any]) -> tuple[Key, Key]:
        """The values in the path and those in the query, where an empty one counts as absent."""
        get = {name: self._spellers.get(name, spell)(each) for name, each in values.items()}.get
        return tuple(map(get, self.key_names)), tuple(get(k) or None for k in self.query_names)


def _agree(one: Key, other: Key) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(one, other, strict=True))
