"""What is done to the stack, in order, and which work each may make fail."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial
from signal import SIGINT, SIGKILL, SIGQUIT, SIGTERM, Signals
from time import monotonic

from apps.bookings.benchmarks.soak.journal import HANG_SECONDS, Journal, Window, require
from apps.bookings.benchmarks.soak.traffic import PAUSES, USERS
from tests.mcp_oauth.parties import Browser
from tests.support.stack import Stack

DOWN_SECONDS = 3
GUESSERS, GUESSES = 16, 12
STALL_SECONDS = 3  # for a search during the guessing

_ANYTHING = PAUSES.keys()
_HELD_OPEN = ("subscribe", "elicit")


@dataclass(frozen=True)
class Disturbance:
    name: str
    act: Callable[[Stack, Journal], Awaitable[None]]
    may_fail: Collection[str]

    async def happen(self, stack: Stack, journal: Journal) -> None:
        """Act, then wait until every kind of work has succeeded again."""
        journal.windows.append(window := Window(self.name, self.may_fail))
        try:
            await self.act(stack, journal)
        except Exception as error:
            journal.problem(repr(error))
        window.ended = monotonic()
        while idle := PAUSES.keys() - {each.activity for each in journal.since(window.ended)}:
            if monotonic() > window.ended + HANG_SECONDS:
                journal.problem(f"No recovery of: {', '.join(idle)}")
                return
            await asyncio.sleep(0.2)
        window.recovery = monotonic() - window.ended


async def _restart(part: str, how: Signals, stack: Stack, journal: Journal) -> None:
    await asyncio.to_thread(stack.parts[part].stop, how)
    await asyncio.sleep(DOWN_SECONDS)
    await asyncio.to_thread(stack.parts[part].start)
    await asyncio.to_thread(stack.wait_until_healthy, part)


async def _guess_passwords(stack: Stack, journal: Journal) -> None:
    """At the users' own names, and from their own address."""
    statuses: Counter[int] = Counter()

    async def guess(name: str) -> None:
        async with Browser(stack.url, timeout=HANG_SECONDS) as browser:
            for number in range(GUESSES):
                page = await browser.sign_in(name, f"wrong password {number}")
                require(page.url.path.endswith("/login"), "A wrong password was accepted.")
                statuses[page.status_code] += 1

    await asyncio.gather(*(guess(USERS[n % len(USERS)]) for n in range(GUESSERS)))
    require(statuses[429] and max(statuses) < 500, f"The guesses were answered with {statuses}.")
    slowest = journal.slowest_search(journal.windows[-1])
    require(slowest < STALL_SECONDS, f"A search stalled for {slowest:.1f} s.")


# Our own servers go first, so that their last lives are long enough to show a leak.
DISTURBANCES = [
    Disturbance("Stop a worker", partial(_restart, "app-1", SIGTERM), _HELD_OPEN),
    Disturbance("Stop the authorization server", partial(_restart, "auth", SIGTERM), _ANYTHING),
    Disturbance("Kill a worker", partial(_restart, "app-1", SIGKILL), _ANYTHING),
    Disturbance("Kill the authorization server", partial(_restart, "auth", SIGKILL), _ANYTHING),
    Disturbance("Stop PostgreSQL", partial(_restart, "postgres", SIGINT), _ANYTHING),
    Disturbance("Stop Redis", partial(_restart, "valkey", SIGTERM), _HELD_OPEN),
    Disturbance(f"Fail {GUESSERS * GUESSES} logins", _guess_passwords, ()),
    Disturbance("Crash PostgreSQL", partial(_restart, "postgres", SIGQUIT), _ANYTHING),
    Disturbance("Kill Redis", partial(_restart, "valkey", SIGKILL), _HELD_OPEN),
]
