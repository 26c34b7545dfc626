"""The memory, descriptors and temporary files of our servers, read from /proc once a second."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from apps.bookings.benchmarks.soak.journal import Journal
from benchmarks.report import table
from tests.support.stack import Stack

SERVERS = ("auth", "app-1", "app-2")
MEMORY_GROWTH = 1.1
MORE_DESCRIPTORS = 20  # a pool of database connections may fill


@dataclass(frozen=True)
class Sample:
    memory_mb: float
    descriptors: int
    temporary_files: int


class Usage:
    """`folder` is the servers' TMPDIR."""

    def __init__(self, stack: Stack, folder: Path) -> None:
        self._stack = stack
        self._folder = folder
        self._lives: defaultdict[int, list[Sample]] = defaultdict(list)

    async def follow(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            for pid in map(self._pid, SERVERS):
                with suppress(OSError, IndexError):  # it is restarting
                    self._lives[pid].append(self._sample(pid))
            await asyncio.sleep(1)

    def judge(self, journal: Journal) -> str:
        """Compares the second and the last quarter of each process's life. Call it at rest."""
        if left := [*self._folder.iterdir()]:
            journal.problem(f"Temporary files are left: {left}")
        head = ["Server", "Seconds up", "Memory, MB", "Descriptors", "Temporary files: most, left"]
        return table(head, self._rows(journal))

    def _rows(self, journal: Journal) -> Iterator[list[str]]:
        for name in SERVERS:
            life, rest = self._lives[self._pid(name)], self._sample(self._pid(name))
            quarter = len(life) // 4
            parts = life[quarter : 2 * quarter], life[-quarter:]
            # The least, since hashing a password takes much memory for a moment.
            memory = [min(each.memory_mb for each in part) for part in parts]
            descriptors = [median(each.descriptors for each in part) for part in parts]
            if memory[1] > memory[0] * MEMORY_GROWTH:
                journal.problem(f"The memory of {name} grew.")
            if descriptors[1] > descriptors[0] + MORE_DESCRIPTORS:
                journal.problem(f"The descriptors of {name} grew.")
            if rest.temporary_files:
                journal.problem(f"{name} holds temporary files at rest.")
            yield [
                name,
                str(len(life)),
                "{:.1f} to {:.1f}".format(*memory),
                "{:.0f} to {:.0f}".format(*descriptors),
                f"{max(each.temporary_files for each in life)}, {rest.temporary_files}",
            ]

    def _pid(self, name: str) -> int:
        return int(self._stack.parts[name].process.pid)

    def _sample(self, pid: int) -> Sample:
        targets = []
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                targets.append(link.readlink())
        kilobytes = Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]
        temporary = sum(target.is_relative_to(self._folder) for target in targets)
        return Sample(int(kilobytes) / 1024, len(targets), temporary)
