"""A subscription to a room that nobody else uses, so that each notification has one cause."""

import asyncio
from contextlib import suppress
from itertools import cycle
from time import monotonic

from apps.bookings.benchmarks.soak.assistant import Assistant
from apps.bookings.benchmarks.soak.journal import UnavailableError, require
from tests.support.wire import MODERN

STALE_SECONDS = 40  # a lost event is caught by the server's next check, at most 30 s later
RENEW_SECONDS = 300  # before the token that opened the stream expires
_DAY = "2098-01-01"


class Subscriber:
    def __init__(self, assistant: Assistant, room: int) -> None:
        self._assistant = assistant
        self._room = room
        self._uri = f"app://rooms/{room}/schedule?day={_DAY}&time_zone=UTC"
        self._starts = cycle(f"{_DAY}T{hour:02}:{n:02}" for hour in range(20) for n in range(60))
        self._booking_id: int | None = None
        self._stream: asyncio.Task[None] | None = None
        self._heard = asyncio.Event()

    async def hear_a_change(self) -> None:
        """The stream stays open from one change to the next, also when a change fails."""
        slot = {"start": next(self._starts), "minutes": 60, "time_zone": "UTC"}
        self._booking_id = self._booking_id or await self._assistant.create(self._room, slot)
        if self._stream is None or monotonic() > self._opened + RENEW_SECONDS:
            await self.aclose()
            self._stream, self._opened = asyncio.create_task(self._listen()), monotonic()
            await self._hear()
        self._heard.clear()
        move = {"booking_id": self._booking_id, "data": slot | {"start": next(self._starts)}}
        await self._assistant.call("booking_move", move)
        await self._hear()

    async def aclose(self) -> None:
        if self._stream:
            self._stream.cancel()
            await asyncio.gather(self._stream, return_exceptions=True)
        self._heard.clear()

    async def _hear(self) -> None:
        assert self._stream
        if not self._stream.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._heard.wait(), STALE_SECONDS)
        if self._stream.done():
            ended, self._stream = self._stream, None
            self._heard.clear()
            raise ended.exception() or UnavailableError("The stream ended.")
        require(self._heard.is_set(), f"A subscriber heard nothing for {STALE_SECONDS} s.")

    async def _listen(self) -> None:
        """Sets `_heard` as the stream opens, at each notification, and as it ends."""
        peer = self._assistant.peer
        try:
            if peer.revision == MODERN:
                wanted = {"notifications": {"resourceSubscriptions": [self._uri]}}
                sent = peer.request("subscriptions/listen", wanted)
                stream = peer.http.stream("POST", "/mcp", **sent)
            else:
                await self._assistant.send("resources/subscribe", {"uri": self._uri})
                headers = peer.headers | {"accept": "text/event-stream"}
                stream = peer.http.stream("GET", "/mcp", headers=headers)
            async with stream as response:
                if "event-stream" not in response.headers["content-type"]:
                    raise UnavailableError(await response.aread())
                self._heard.set()
                async for line in response.aiter_lines():
                    if "notifications/resources/updated" in line:
                        require(self._uri in line, f"A subscriber heard of another room: {line}")
                        self._heard.set()
        finally:
            self._heard.set()
