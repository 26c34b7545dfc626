"""One user's MCP calls, with every booking that the server has acknowledged."""

import csv
import json
import random
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from apps.bookings.benchmarks.soak.journal import UnavailableError, require
from tests.support.streams import Peer, text_of

Message = dict[str, Any]

SHARED_ROOMS = 7  # the demo's
ARCHIVE = 8000  # past bookings of each user, enough for an export to need a temporary file
_FIRST_DAY = datetime.fromisoformat("2099-01-01")
_YES = {"action": "accept", "content": {"confirm": True}}


class Assistant:
    """Each title begins `private-<owner>`, by which any message can be searched for a leak."""

    def __init__(self, name: str, peer: Peer, everyone: list["Assistant"]) -> None:
        self.name = name
        self.peer = peer
        self.booked: dict[int, str] = {}  # titles by id
        self.cancelled: set[int] = set()
        self.exported: list[dict[str, str]] = []
        self.chance = random.Random(name)
        self._kept: list[int] = []  # never cancelled, so that a read cannot race with that
        self._spare: list[int] = []
        self._everyone = everyone
        self._ids = count(2)

    async def search(self) -> None:
        found = await self.call("room_search", self._slot())
        require(found["result"]["structuredContent"]["items"], "No room is free.")

    async def book(self) -> None:
        """Users draw from the same slots, so some are refused."""
        room = self.chance.randint(1, SHARED_ROOMS)
        if booking_id := await self.create(room, self._slot()):
            (self._kept if len(self.booked) % 2 else self._spare).append(booking_id)

    async def create(self, room: int, slot: Mapping[str, object]) -> int | None:
        title = f"private-{self.name} {next(self._ids)}"
        data = {**slot, "room_id": room, "title": title}
        reply = await self.call("booking_create", {"data": data}, refusal="is taken")
        if booking := reply["result"].get("structuredContent"):
            self.booked[booking["id"]] = title
        return booking and booking["id"]

    async def read(self) -> None:
        """One of the user's own bookings, someone else's, and a schedule that holds both kinds."""
        owner = self.chance.choice(self._everyone)
        for booking_id in self.chance.sample(owner._kept, min(1, len(owner._kept))):
            uri = f"app://bookings/{booking_id}"
            reply = await self.send("resources/read", {"uri": uri}, refusal="no booking")
            if owner is self:
                require(self.booked[booking_id] in str(reply), f"{uri} is lost: {reply}")
            else:
                require("error" in reply, f"{self.name} read {uri}, of {owner.name}.")
        room, day = self.chance.randint(1, SHARED_ROOMS), self._slot()["start"][:10]
        await self.send("resources/read", {"uri": f"app://rooms/{room}/schedule?day={day}"})

    async def cancel(self) -> None:
        """The server asks first. If no answer comes, the booking may stand or not."""
        while not self._spare:
            await self.book()
        booking_id = self._spare.pop()
        title = self.booked.pop(booking_id)
        questions: list[Message] = []
        params = {"name": "booking_cancel", "arguments": {"booking_id": booking_id}}
        reply = await self.send("tools/call", params, "no booking", questions)
        require(not reply["result"].get("isError"), f"Booking {booking_id} is lost.")
        require(title in str(questions), f"Booking {booking_id} was cancelled unasked.")
        self.cancelled.add(booking_id)

    async def export(self) -> None:
        booked, cancelled = dict(self.booked), set(self.cancelled)
        params = {"name": "booking_export", "arguments": {"time_zone": "UTC"}}
        reply = await self.send("tools/call", params | {"_meta": {"progressToken": 1}})
        self.exported = [*csv.DictReader(text_of(reply)[1:].splitlines())]
        titles = {int(row["id"]): row["title"] for row in self.exported}
        lost = (booked.items() & self.booked.items()) - titles.items()
        require(not lost, f"Acknowledged bookings are lost: {lost}")
        require(not cancelled & titles.keys(), "A cancelled booking is back.")
        require(sum("archived" in each for each in titles.values()) == ARCHIVE, "An export is cut.")

    async def call(self, name: str, arguments: Mapping[str, Any], refusal: str = "") -> Message:
        return await self.send("tools/call", {"name": name, "arguments": arguments}, refusal)

    async def send(
        self,
        method: str,
        params: Mapping[str, Any],
        refusal: str = "",
        questions: list[Message] | None = None,
    ) -> Message:
        """The reply, which is an error only if it says `refusal`. Each question gets a yes."""
        reply: Message = {}
        questions = [] if questions is None else questions
        async with self.peer.stream(method, params, id=next(self._ids)) as messages:
            async for reply in messages:
                owners = set(re.findall(r"private-(\w+)", json.dumps(reply)))
                require(owners <= {self.name}, f"{self.name} saw the data of {owners}.")
                if reply.get("method") == "elicitation/create":
                    questions.append(reply)
                    await self.peer.send({"id": reply["id"], "result": _YES})
        result = reply.get("result")
        if result is None or result.get("isError"):
            if not (refusal and refusal in str(reply)):
                raise UnavailableError(str(reply))
        elif asked := result.get("inputRequests"):
            questions.append(asked)
            answers = {"inputResponses": dict.fromkeys(asked, _YES)}
            again = {**params, **answers, "requestState": result["requestState"]}
            return await self.send(method, again, refusal, questions)
        return reply

    def _slot(self) -> dict[str, Any]:
        start = _FIRST_DAY + timedelta(minutes=30 * self.chance.randrange(48 * 60))
        return {"start": f"{start:%Y-%m-%dT%H:%M}", "minutes": 60, "time_zone": "UTC"}
