"""The run from start to end, and its report."""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from time import monotonic
from unittest.mock import patch

from apps.bookings.benchmarks.soak.disturbances import DISTURBANCES
from apps.bookings.benchmarks.soak.journal import SETTLE_SECONDS, Journal, tell
from apps.bookings.benchmarks.soak.traffic import PAUSES, Traffic, prepare
from apps.bookings.benchmarks.soak.usage import Usage
from benchmarks.report import table
from tests.support.stack import Stack, running_stack


def soak(minutes: float) -> bool:
    """Print what happened as Markdown, and say whether all was well."""
    journal = Journal()
    tell("Starting the stack")
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, TMPDIR=folder),
        running_stack() as stack,
    ):
        prepare(stack)
        print(asyncio.run(_soak(stack, journal, Usage(stack, Path(folder)), minutes * 60)))
        if journal.problems:
            for text, count in journal.problems.items():
                print(f"- {text} ({count} times)")
            print(f"\nFailed. The logs are in {_keep_logs(stack)}")
            return False
    print("Passed: nothing lost, leaked or booked twice, every recovery unaided, and usage flat.")
    return True


async def _soak(stack: Stack, journal: Journal, usage: Usage, seconds: float) -> str:
    traffic, stop = Traffic(journal), asyncio.Event()
    async with AsyncExitStack() as closing:
        await traffic.join(stack.url, closing)
        began = monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(traffic.run(stop))
            tasks.create_task(usage.follow(stop))
            for number, disturbance in enumerate(DISTURBANCES):
                due = began + seconds * (number + 0.5) / (len(DISTURBANCES) + 1)
                await asyncio.sleep(due - monotonic())
                tell(f"{monotonic() - began:4.0f} s  {disturbance.name}")
                await disturbance.happen(stack, journal)
            await asyncio.sleep(max(began + seconds - monotonic(), SETTLE_SECONDS))
            stop.set()
        lasted = monotonic() - began
        await traffic.audit()
    await asyncio.sleep(1)
    audited = (
        f"After {lasted:.0f} s of traffic, audited "
        f"{sum(len(each.booked) for each in traffic.assistants):,} bookings, "
        f"{sum(len(each.cancelled) for each in traffic.assistants):,} cancellations, "
        f"{sum(len(each.grants) for each in traffic.accounts):,} grants and the unexpired of "
        f"{sum(len(each.expiries) for each in traffic.accounts):,} access tokens."
    )
    return "\n\n".join([_work(journal), _windows(journal), usage.judge(journal), audited]) + "\n"


def _work(journal: Journal) -> str:
    rows = []
    for activity in PAUSES:
        times = [each.seconds for each in journal.successes if each.activity == activity] or [0]
        figures = len(times), median(times) * 1000, max(times) * 1000
        rows.append([activity, *(f"{figure:,.0f}" for figure in figures)])
    return table(["Work", "Succeeded", "Median, ms", "Slowest, ms"], rows)


def _windows(journal: Journal) -> str:
    return table(
        [
            "Disturbance",
            "Lasted, s",
            "Slowest search meanwhile, s",
            "Failed meanwhile",
            "Then each kind of work had succeeded in, s",
        ],
        (
            [
                each.name,
                f"{each.ended - each.began:.1f}",
                f"{journal.slowest_search(each):.2f}".replace("inf", "none succeeded"),
                ", ".join(f"{name} {count}" for name, count in each.refusals.items()) or "nothing",
                f"{each.recovery:.1f}",
            ]
            for each in journal.windows
        ),
    )


def _keep_logs(stack: Stack) -> Path:
    folder = Path(mkdtemp(prefix="soak-"))
    for name, part in stack.parts.items():
        (folder / f"{name}.log").write_text(part.output, "utf-8")
    return folder
