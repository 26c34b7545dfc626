"""The bus on Redis or Valkey.

A server has one channel, and each worker sorts its messages by topic. So subscribing needs no
round trip, and nothing is missed while one is under way.
"""

import asyncio
import logging
import os
import random
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from math import ceil
from typing import TYPE_CHECKING, Any

import msgspec

from mcp_core.bus.listeners import Listeners
from mcp_core.bus.outbox import TIMEOUT, Outbox
from mcp_core.bus.protocol import BusUnavailableError, Listener

if TYPE_CHECKING:
    from redis import Redis
    from redis.asyncio import Redis as AsyncRedis

_PING_SECONDS = 2.0
_MAX_PAUSE = 1.0

logger = logging.getLogger("moorage.mcp")


class Frame(msgspec.Struct, array_like=True):
    """A message on the channel. One with no topic says that its sender has lost some."""

    sender: str
    topic: str | None = None
    data: bytes = b""


_decode = msgspec.msgpack.Decoder(Frame).decode


def channel_of(database: int, name: str) -> str:
    """Redis shares channels between its databases, so the number is part of the name."""
    return f"moorage:bus:{database}:{name}"


class RedisBus:
    """Joins the workers that have the same `name` and the same Redis database."""

    def __init__(self, url: str, name: str) -> None:
        self._url = url
        self._outbox = Outbox(url, self._send)
        self._channel = channel_of(self._outbox.database, name)
        self._listeners = Listeners()
        self._id = secrets.token_hex(8)
        self._client: AsyncRedis | None = None
        self._is_listening = False

    def publish(self, topic: str, data: bytes) -> None:
        self._listeners.deliver(topic, data)  # directly, so that it works while Redis is away
        self._outbox.put(Frame(self._sender, topic, data))

    def subscribe(self, topic: str, listener: Listener) -> Callable[[], None]:
        return self._listeners.add(topic, listener)

    async def write(self, key: str, fields: Mapping[str, bytes | None], seconds: float) -> None:
        key = f"{self._channel}:{key}"
        kept: dict[Any, bytes] = {k: value for k, value in fields.items() if value is not None}
        async with self._store() as client, client.pipeline() as transaction:
            if kept:
                transaction.hset(key, mapping=kept)
            if removed := fields.keys() - kept.keys():
                transaction.hdel(key, *removed)
            transaction.pexpire(key, ceil(seconds * 1000))
            await transaction.execute()

    async def read(self, key: str) -> dict[str, bytes]:
        async with self._store() as client:
            fields: Any = await client.hgetall(f"{self._channel}:{key}")
        return {name.decode(): value for name, value in fields.items()}

    async def healthy(self) -> bool:
        return self._is_listening and not self._outbox.is_failing

    def flush(self) -> None:
        """Block until what was published has left this process."""
        self._outbox.flush()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        from redis.asyncio import BlockingConnectionPool, Redis  # an extra, and slow to import

        pool = BlockingConnectionPool.from_url(self._url, max_connections=20)
        self._client = client = Redis.from_pool(pool)
        tried = asyncio.Event()
        task = asyncio.create_task(self._stay_connected(client, tried))
        try:
            await tried.wait()
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])
            self._client, self._is_listening = None, False
            await client.aclose()
            await asyncio.to_thread(self._outbox.close)

    @property
    def _sender(self) -> str:
        """Tells a worker's own messages from those of the others, even of its own forks."""
        return f"{self._id}.{os.getpid()}"

    @asynccontextmanager
    async def _store(self) -> "AsyncIterator[AsyncRedis]":
        if self._client is None or not self._is_listening:
            raise BusUnavailableError
        try:
            async with asyncio.timeout(TIMEOUT):
                yield self._client
        except Exception as error:
            raise BusUnavailableError from error

    def _send(self, client: "Redis", frames: list[Frame]) -> None:
        with client.pipeline(transaction=False) as pipeline:
            for frame in frames:
                pipeline.publish(self._channel, msgspec.msgpack.encode(frame))
            pipeline.execute()

    async def _stay_connected(self, client: "AsyncRedis", tried: asyncio.Event) -> None:
        pause = 0.05
        while True:
            try:
                await self._listen(client, tried)
            except Exception as error:
                if self._is_listening or not tried.is_set():
                    logger.warning("Redis does not answer, so workers share no events: %r", error)
                    pause = 0.05
            self._is_listening = False
            tried.set()
            with suppress(Exception):  # the idle ones died too, and would each fail one caller
                await client.connection_pool.disconnect(inuse_connections=False)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, _MAX_PAUSE)

    async def _listen(self, client: "AsyncRedis", tried: asyncio.Event) -> None:
        """Relay messages until the connection fails, or stays silent after a ping."""
        clock = asyncio.get_running_loop().time
        async with client.pubsub() as channel, asyncio.timeout(TIMEOUT) as patience:
            await channel.subscribe(self._channel)
            while True:
                message = await channel.get_message(timeout=_PING_SECONDS)
                if message is None:
                    await channel.ping()
                    continue
                patience.reschedule(clock() + _PING_SECONDS + TIMEOUT)
                if message["type"] == "message":
                    self._receive(message["data"])
                elif message["type"] == "subscribe":  # also when redis-py reconnects by itself
                    if tried.is_set():
                        logger.info("Redis answers again")
                        self._listeners.report_gap()
                    self._is_listening = True
                    tried.set()
                if self._outbox.has_lost:
                    self._outbox.has_lost = False
                    self._outbox.put(Frame(self._sender))

    def _receive(self, raw: bytes) -> None:
        try:
            frame = _decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError):
            logger.warning("Ignored a foreign message on the channel %s", self._channel)
            return
        if frame.sender == self._sender:
            return
        if frame.topic is None:
            self._listeners.report_gap()
        else:
            self._listeners.deliver(frame.topic, frame.data)
