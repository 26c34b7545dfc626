"""A server for the tests that need a process of its own."""

import asyncio
import os
import sys

from litestar import Litestar, get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Stream
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession

from app_kit.database import Database
from mcp_core import MCPPlugin, RequestContext, mcp_options, self_published
from tests.support.servers import Process, free_port
from tests.support.services import ROOT

NOTE = "app://note"
LINE = ('7,"Zoë",' + "x" * 990 + "\n").encode()
INSERT = text("insert into guests values (:name)")


def worker_process(**environment):
    """Plain uvicorn, with no deadline of its own for connections that stay open."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", f"{__name__}:create_app"]
    return Process([*command, "--port", port], port=port, cwd=ROOT, env=os.environ | environment)


@get("/note", opt=mcp_options(resource=NOTE, subscribe=True))
async def note() -> str:
    return "text"


@get("/nap")
async def nap(ctx: NamedDependency[RequestContext]) -> str:
    await ctx.progress(0)
    await asyncio.sleep(1)
    return "rested"


@get("/ask")
async def ask(ctx: NamedDependency[RequestContext]) -> bool:
    return await ctx.confirm("Well?")


@get("/export", opt=mcp_options(long_running=True, max_bytes=2**30))
async def export(megabytes: FromQuery[int]) -> Stream:
    async def rows():
        for _ in range(megabytes * 10):
            yield LINE * 100

    return Stream(rows(), media_type="text/csv")


@post("/invite")
async def invite(
    name: FromQuery[str],
    ctx: NamedDependency[RequestContext],
    session: NamedDependency[AsyncSession],
) -> str:
    await session.execute(INSERT, {"name": name})
    return "invited" if await ctx.confirm(f"Invite {name}?") else "not invited"


@post("/dither")
async def dither(
    name: FromQuery[str],
    ctx: NamedDependency[RequestContext],
    session: NamedDependency[AsyncSession],
) -> None:
    await session.execute(INSERT, {"name": name})
    await ctx.progress(0)
    await asyncio.sleep(100)


def create_app():
    database = Database(os.environ.get("TEST_DATABASE_URL", "postgresql://unused"))

    async def transaction():
        async with database.write() as session:
            yield session

    plugin = MCPPlugin(
        name="worker",
        auth=None,
        redis_url=os.environ.get("TEST_REDIS_URL"),
        secret_keys=["k" * 32],
        watchers=[self_published(NOTE)],
    )
    return Litestar(
        [note, nap, ask, export, invite, dither],
        opt=mcp_options(),
        dependencies={"session": transaction},
        plugins=[plugin],
        lifespan=[database.lifespan],
        logging_config=None,
    )
