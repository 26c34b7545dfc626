"""A server process for test_workers.py: one counter in a database."""

import os
import signal

from litestar import Litestar, get, post
from litestar.params import FromPath
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from app_kit.database import Database
from app_kit.health import health_routes
from mcp_core import MCPPlugin, mcp_options, watch_model

TEMPLATE = "app://counters/{id}"


class Base(DeclarativeBase):
    pass


class Counter(Base):
    __tablename__ = "counter"
    id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[int]


def create_app():
    database = Database(os.environ["DATABASE_URL"])

    @get("/counters/{id:int}", opt=mcp_options(resource=TEMPLATE, subscribe=True))
    async def show(id: FromPath[int]) -> int:
        async with database.sessions() as session:
            return (await session.get_one(Counter, id)).value

    @post("/counters/{id:int}")
    async def increment(id: FromPath[int]) -> int:
        async with database.write() as session:
            counter = await session.get_one(Counter, id, with_for_update=True)
            counter.value += 1
        return counter.value

    @post("/die-before-publishing")
    async def die() -> None:
        async with database.write_engine.begin() as connection:
            await connection.exec_driver_sql("UPDATE counter SET value = value + 1")
        os.kill(os.getpid(), signal.SIGKILL)

    plugin = MCPPlugin(
        name="counters",
        auth=None,
        redis_url=os.environ["REDIS_URL"],
        recheck_seconds=float(os.environ["RECHECK_SECONDS"]),
        watchers=[watch_model(Counter, TEMPLATE)],
    )
    health = health_routes(database, {"bus": plugin.live.bus.healthy})
    return Litestar([show, increment, die, health], plugins=[plugin], lifespan=[database.lifespan])
