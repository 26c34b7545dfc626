"""What was tried, what was done to the stack meanwhile, and what went wrong."""

import asyncio
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass, field
from math import inf
from time import monotonic

import httpx2

HANG_SECONDS = 60
SETTLE_SECONDS = 10  # after a part is healthy again, for the proxy and the pools to notice


class UnavailableError(Exception):
    """The service said that it could not. Only a disturbance excuses that."""


class BrokenPromiseError(Exception):
    """Something was lost, leaked or wrong. Nothing excuses that."""


@dataclass
class Window:
    """The time of one disturbance."""

    name: str
    may_fail: Container[str]
    began: float = field(default_factory=monotonic)
    ended: float = inf
    recovery: float = inf
    refusals: Counter[str] = field(default_factory=Counter)

    def excuses(self, activity: str, began: float) -> bool:
        return activity in self.may_fail and began < self.ended + SETTLE_SECONDS


@dataclass(frozen=True)
class Success:
    activity: str
    began: float
    seconds: float


class Journal:
    def __init__(self) -> None:
        self.successes: list[Success] = []
        self.windows: list[Window] = []
        self.problems: Counter[str] = Counter()

    async def attempt(self, activity: str, work: Callable[[], Awaitable[object]]) -> None:
        began = monotonic()
        try:
            async with asyncio.timeout(HANG_SECONDS):
                await work()
        except (UnavailableError, httpx2.TransportError) as error:
            excuses = [each for each in self.windows if each.excuses(activity, began)]
            if excuses:
                excuses[-1].refusals[activity] += 1
            else:
                self.problem(f"{activity} failed with no excuse: {error!r}")
        except Exception as error:
            self.problem(f"{activity}: {error!r}")
        else:
            self.successes.append(Success(activity, began, monotonic() - began))

    def problem(self, text: str) -> None:
        when = f"After “{self.windows[-1].name}”" if self.windows else "At the start"
        line = f"{when}: {text[:400]}"
        if not self.problems[line]:
            tell(line)
        self.problems[line] += 1

    def since(self, moment: float) -> list[Success]:
        return [each for each in self.successes if each.began >= moment]

    def slowest_search(self, window: Window) -> float:
        during = (each for each in self.since(window.began) if each.began < window.ended)
        return max((each.seconds for each in during if each.activity == "search"), default=inf)


def tell(progress: str) -> None:
    """Standard output is kept for the report."""
    print(progress, file=sys.stderr)


def require(holds: object, promise: str) -> None:
    if not holds:
        raise BrokenPromiseError(promise)
