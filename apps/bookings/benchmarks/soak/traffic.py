"""Several users at work in both protocol eras, and the audit of what they were promised."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from itertools import cycle, pairwise

from apps.bookings.benchmarks.soak.account import Account
from apps.bookings.benchmarks.soak.assistant import ARCHIVE, SHARED_ROOMS, Assistant
from apps.bookings.benchmarks.soak.journal import Journal, require
from apps.bookings.benchmarks.soak.subscriber import Subscriber
from tests.mcp_oauth.parties import PASSWORD
from tests.support.services import find
from tests.support.stack import Stack
from tests.support.streams import peer_of
from tests.support.wire import MODERN

USERS = ("ada", "bob", "cleo", "dan", "eve", "fay")
# The mean seconds for which each user rests between two attempts.
PAUSES = {
    "search": 0.5,
    "book": 0.7,
    "read": 0.7,
    "subscribe": 1,
    "elicit": 3,
    "refresh": 4,
    "sign in": 20,
    "export": 30,
}


def prepare(stack: Stack) -> None:
    """Give each user an account, a room of their own and an archive."""
    stack.exec("app-1", "bookings", "demo")
    for room, name in enumerate(USERS, SHARED_ROOMS + 1):
        stack.exec("auth", "auth-server", "users", "add", name, "--password-stdin", input=PASSWORD)
        owner = _sql(stack, "auth", "auth", f"select id from oauth_users where name = '{name}'")
        statements = f"""
            insert into rooms (id, building_id, name, seats) values ({room}, 1, 'Room {room}', 2);
            insert into bookings (room_id, owner, title, starts_at, ends_at)
            select {room}, '{owner}', rpad('private-{name} archived', 100, '.'),
                now() - n * interval '1 hour', now() - (n - 1) * interval '1 hour'
            from generate_series(1, {ARCHIVE}) n
        """
        _sql(stack, "app-1", "app", statements)


def _sql(stack: Stack, service: str, role: str, statements: str) -> str:
    url = f"postgresql://{role}@postgres:5432/{role}"
    return str(stack.exec(service, find("psql"), url, "-XwAtf-", input=statements).stdout.strip())


class Traffic:
    def __init__(self, journal: Journal) -> None:
        self.accounts: list[Account] = []
        self.assistants: list[Assistant] = []
        self._journal = journal
        self._work: list[tuple[str, Callable[[], Awaitable[None]]]] = []

    async def join(self, url: str, closing: AsyncExitStack) -> None:
        """Sign everybody in."""
        revisions = cycle([MODERN, "2025-11-25"])
        for room, name in enumerate(USERS, SHARED_ROOMS + 1):
            account = Account(url, name)
            closing.push_async_callback(account.aclose)
            await account.register()
            await account.sign_in()
            peer = await peer_of(account.mcp, next(revisions))
            assistant = Assistant(name, peer, self.assistants)
            subscriber = Subscriber(assistant, room)
            closing.push_async_callback(subscriber.aclose)
            self.accounts.append(account)
            self.assistants.append(assistant)
            self._work += [
                ("search", assistant.search),
                ("book", assistant.book),
                ("read", assistant.read),
                ("subscribe", subscriber.hear_a_change),
                ("elicit", assistant.cancel),
                ("refresh", account.refresh),
                ("sign in", account.sign_in),
                ("export", assistant.export),
            ]

    async def run(self, stop: asyncio.Event) -> None:
        chance = random.Random(0)

        async def repeat(activity: str, work: Callable[[], Awaitable[None]]) -> None:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), chance.uniform(0, 2 * PAUSES[activity]))
                    return
                await self._journal.attempt(activity, work)

        await asyncio.gather(*(repeat(*each) for each in self._work))

    async def audit(self) -> None:
        """Once the traffic has stopped: every token still works, and every booking is there."""
        attempt = partial(self._journal.attempt, "audit")
        for account, assistant in zip(self.accounts, self.assistants, strict=True):
            for _ in account.grants:
                await attempt(account.refresh)
            for token in account.expiries:
                await attempt(partial(account.use, token))
            await attempt(assistant.export)
        await attempt(self._no_room_is_booked_twice)

    async def _no_room_is_booked_twice(self) -> None:
        rows = [row for assistant in self.assistants for row in assistant.exported]
        spans = sorted((row["room"], row["start"], row["end"]) for row in rows)
        for (room, _, end), (next_room, start, _) in pairwise(spans):
            require(room != next_room or end <= start, f"{room} is booked twice at {start}.")
