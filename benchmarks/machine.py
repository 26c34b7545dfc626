"""One core for the server that is timed, and another for the load."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tests.support.servers import Process

ROOT = Path(__file__).parents[1]
_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def take_the_load_core() -> None:
    """Keep this process, and the helpers that it starts, off the servers' core."""
    if _CORES:
        os.sched_setaffinity(0, _CORES[-1:])


def timed_server(command: Sequence[object], port: int, **popen: Any) -> Process:
    pin = partial(os.sched_setaffinity, 0, _CORES[:1]) if _CORES else None
    return Process(command, port=port, preexec_fn=pin, **{"cwd": ROOT} | popen)


def memory_mb(server: Process) -> float:
    """The resident set."""
    command = ["ps", "-o", "rss=", "-p", str(server.process.pid)]
    return int(subprocess.check_output(command)) / 1024


def describe() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"
