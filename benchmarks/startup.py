"""How long a server takes to give its first answer, and a command to finish."""

import json
import sys
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import httpx2

from app_kit.settings import new_secret
from benchmarks.machine import ROOT, timed_server
from benchmarks.report import table
from tests.support import commands
from tests.support.servers import free_port
from tests.support.wire import request

ROUTES = 1000
TARGET_SECONDS = 2
COMMANDS = ("--help", "db upgrade", "users list", "tokens issue ada", "mcp list")
MOST_ROUNDS = 3

Ask = Callable[[httpx2.Client], object]  # true if the answer is right


def run(seconds: float, rounds: int) -> str:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = {"PORT": port, "PUBLIC_URL": url, "SECRET_KEY": new_secret()}
    resources = json.dumps([{"url": f"{url}/other", "name": "Other", "scopes": {"use": "Use it"}}])
    environment = commands.clean_environment(**settings, OAUTH_RESOURCES=resources)
    with TemporaryDirectory() as folder:
        here = {"cwd": folder, "env": environment}
        moorage = partial(commands.run, commands.BIN / "moorage", **here)
        moorage("db", "upgrade")
        moorage("users", "add", "ada", "--password-stdin", input=new_secret())
        timers: dict[str, Callable[[], float]] = {}
        for program in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]:
            start = partial(_first_answer, [commands.BIN / program, "run"], port, _ready, **here)
            timers[f"`{program} run`, to its first answer"] = start
        for words in COMMANDS:
            timers[f"`moorage {words}`"] = partial(_seconds_of, partial(moorage, *words.split()))
        large = [sys.executable, "-m", "benchmarks.servers.many_routes", port, ROUTES]
        alone = f"Litestar alone with {ROUTES:,} routes, to its first answer"
        as_tools = "The same routes as tools, to the first whole list"
        timers[alone] = partial(_first_answer, [*large, "plain"], port, _thing)
        timers[as_tools] = partial(_first_answer, [*large, "mcp"], port, _whole_list)
        runs = [
            {n: timer() for n, timer in timers.items()} for _ in range(min(rounds, MOST_ROUNDS))
        ]
    times = {name: median(each[name] for each in runs) for name in timers}
    added = times[as_tools] - times[alone]
    target = f"{TARGET_SECONDS}" + ("" if added < TARGET_SECONDS else ", missed")
    rows = [[name, f"{time:.2f}", ""] for name, time in times.items()]
    return table(
        ["Start-up", "Seconds", "Target"], [*rows, ["Moorage's part", f"{added:.2f}", target]]
    )


def _seconds_of(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def _first_answer(command: Sequence[object], port: int, ask: Ask, **popen: Any) -> float:
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http:
        started = perf_counter()
        with timed_server(command, port, **popen) as server:
            if not ask(http):
                raise RuntimeError(f"{command} gave a wrong answer:\n{server.output}")
            return perf_counter() - started


def _ready(http: httpx2.Client) -> object:
    return http.get("/health/ready").is_success


def _thing(http: httpx2.Client) -> object:
    return http.get("/things0/7").json()["id"] == 7


def _whole_list(http: httpx2.Client) -> object:
    tools, params = [], {}
    while True:
        page = http.post("/mcp", **request("tools/list", params)).json()["result"]
        tools += page["tools"]
        if "nextCursor" not in page:
            return len(tools) == ROUTES
        params = {"cursor": page["nextCursor"]}
