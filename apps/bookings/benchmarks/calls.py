"""The sample's search and booking over MCP, on `moorage run` with full tables."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from tempfile import TemporaryDirectory
from typing import Any

import uvloop
from sqlalchemy import insert

from app_kit.database import Database
from app_kit.settings import new_secret
from benchmarks.databases import both_databases, fill_token_table
from benchmarks.load import Exchange
from benchmarks.machine import timed_server
from benchmarks.one_off import OneOff
from benchmarks.report import table
from benchmarks.throughput import time_in_turn
from benchmarks.workloads import Ask, exchange
from bookings.booking.models import Booking
from bookings.room.models import Building, Room
from mcp_oauth import Authority
from mcp_oauth.testing import cheap_passwords
from moorage.settings import StandaloneSettings
from tests.support import commands
from tests.support.servers import Process, free_port
from tests.support.wire import MODERN, bearer

BOOKINGS = 100_000
ROOMS = 100
USERS = 200
HOURS = 2 * BOOKINGS // ROOMS  # room r is taken in hour h if r + h is even
PAGE = 20
_FIRST_HOUR = datetime(2099, 1, 1, tzinfo=UTC)


def run(seconds: float, rounds: int) -> str:
    with ExitStack() as stack:
        loads = {}
        for name, url in stack.enter_context(both_databases()).items():
            server, tokens = _start(stack, url)
            loads[f"Find a free room, {name}"] = server, _searches(server, tokens), seconds
            loads[f"Book a room, {name}"] = server, _bookings(server, tokens), seconds
        figures = time_in_turn([*loads.values()], rounds)
    return table(
        ["The sample", "Requests a second", "p99, ms", "Memory, MB"],
        (
            [name, f"{each.rate:,.0f}", f"{each.p99_ms:,.0f}", f"{each.memory_mb:,.0f}"]
            for name, each in zip(loads, figures, strict=True)
        ),
    )


def _searches(server: Process, tokens: Sequence[str]) -> list[Exchange]:
    def search(number: int, token: str) -> Exchange:
        hour = number * 37 % HOURS
        free = [room for room in range(1, ROOMS + 1) if (room + hour) % 2][:PAGE]
        ask = Ask(
            "tools/call",
            {"name": "room_search", "arguments": _slot(hour)},
            lambda result: [room["id"] for room in result["structuredContent"]["items"]] == free,
        )
        return exchange(ask, number, server.port, MODERN, bearer(token))

    return [search(number, token) for number, token in enumerate(tokens)]


def _bookings(server: Process, tokens: Sequence[str]) -> list[Exchange]:
    """Each takes one of the hours that are free after those that are searched."""
    numbers, callers = count(), cycle(tokens)
    waiting: dict[int, Exchange] = {}

    def make() -> bytes:
        number = next(numbers)
        data = _slot(HOURS + number // ROOMS) | {"room_id": number % ROOMS + 1}
        ask = Ask(
            "tools/call",
            {"name": "booking_create", "arguments": {"data": data | {"title": f"Talk {number}"}}},
            lambda result: result["structuredContent"]["title"] == f"Talk {number}",
        )
        waiting[number] = exchange(ask, number, server.port, MODERN, bearer(next(callers)))
        return waiting[number].request

    return [OneOff(make, lambda body: waiting.pop(json.loads(body)["id"]).is_right(body))]


def _slot(hour: int) -> dict[str, Any]:
    start = _FIRST_HOUR + timedelta(hours=hour)
    return {"start": f"{start:%Y-%m-%dT%H:%M}", "minutes": 60, "time_zone": "UTC"}


def _start(stack: ExitStack, url: str) -> tuple[Process, list[str]]:
    port, folder = free_port(), stack.enter_context(TemporaryDirectory())
    own = {
        "public_url": f"http://127.0.0.1:{port}",
        "secret_key": new_secret(),
        "database_url": url,
    }
    variables = {name.upper(): value for name, value in own.items()} | {"PORT": port}
    moorage, environment = commands.BIN / "moorage", commands.clean_environment(**variables)
    commands.run(moorage, "db", "upgrade", cwd=folder, env=environment)
    tokens = uvloop.run(_seed(StandaloneSettings(**own)))  # type: ignore[arg-type]
    server = timed_server([moorage, "run"], port, cwd=folder, env=environment)
    return stack.enter_context(server), tokens


async def _seed(settings: StandaloneSettings) -> list[str]:
    """Fill the tables, and give each user's token."""
    database = Database(settings.database_url)
    authority = Authority(settings.oauth_config(), database)
    async with database.lifespan():
        with cheap_passwords():
            users = [await authority.users.add(f"user{n}", new_secret()) for n in range(USERS)]
        owners = cycle(user.id for user in users if user)
        rooms = range(1, ROOMS + 1)
        hours = [_FIRST_HOUR + timedelta(hours=hour) for hour in range(HOURS + 1)]
        rows = [
            {"room_id": room, "owner": next(owners), "title": "Sync"}
            | {"starts_at": hours[hour], "ends_at": hours[hour + 1]}
            for room in rooms
            for hour in range(room % 2, HOURS, 2)
        ]
        async with database.write() as session:
            building = Building(name="Tower", time_zone="UTC")
            session.add_all(Room(id=n, building=building, name=f"Room {n}", seats=4) for n in rooms)
            await session.flush()
            await session.execute(insert(Booking), rows)
        await fill_token_table(authority, database)
        return [await authority.issue_token(f"user{n}", lifetime=3600) for n in range(USERS)]
