"""One database, on SQLite or PostgreSQL, that behaves alike on both."""

import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, DateTime, Dialect, MetaData, TypeDecorator, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.asyncio import (
    AsyncEngine,
    AsyncSession,
    async_sessionmaker,
    create_async_engine,
)

WAIT = 30  # seconds, for a free connection or for SQLite's write lock
POOL = 20  # opened on demand and kept: under load, an overflow would reconnect every few queries


class Database:
    """Engines and sessions for a `sqlite:///` or `postgresql://` URL. It connects on first use.

    Read with `sessions()`, and change data inside `write()`. On SQLite a transaction that reads and
    then writes fails at once if another wrote in between, so `write()` takes the lock as it begins.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self.is_sqlite = url.startswith("sqlite:///")
        if self.is_sqlite:
            path = Path(url.removeprefix("sqlite:///")).expanduser().absolute()
            self.engine = _sqlite(path, "BEGIN", pool_size=POOL)
            # With one connection the pool is a fair queue, where SQLite's own waiting is polling.
            self.write_engine = _sqlite(path, "BEGIN IMMEDIATE", pool_size=1)
        elif url.startswith(("postgresql://", "postgres://")):
            self.engine = self.write_engine = _postgresql(url)
        else:
            raise ValueError("A database URL starts with sqlite:/// or postgresql://")
        self.sessions = async_sessionmaker(self.engine, expire_on_commit=False)
        self.write_sessions = async_sessionmaker(self.write_engine, expire_on_commit=False)

    def write(self) -> AbstractAsyncContextManager[AsyncSession]:
        """A transaction that commits as the block ends, or rolls back if it raises.

        SQLite runs one at a time: keep it short, and never open one inside another.
        """
        return self.write_sessions.begin()

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Close the connections at the end. Fits Litestar's `lifespan=[...]`."""
        try:
            yield
        finally:
            await self.engine.dispose()
            await self.write_engine.dispose()


class UTCDateTime(TypeDecorator[datetime]):
    """A moment in time: any aware datetime goes in, and comes out in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        if value.utcoffset() is None:
            raise ValueError("A datetime without a time zone names no moment")
        return value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value if value is None or value.tzinfo else value.replace(tzinfo=UTC)


def named_metadata() -> MetaData:
    """Metadata that names every constraint, so that a later migration can alter it."""
    return MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )


def _postgresql(url: str) -> AsyncEngine:
    engine = create_async_engine(
        "postgresql+asyncpg://",
        connect_args={"dsn": url, "timeout": 10},  # asyncpg reads libpq's options, like `sslmode`
        pool_size=POOL,
        max_overflow=0,
        pool_timeout=WAIT,
        pool_recycle=300,
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "checkout")
    def replace_if_closed(connection: Any, *_: object) -> None:
        # asyncpg sees the server hang up, so this needs none of `pool_pre_ping`'s round trips.
        if connection.driver_connection.is_closed():
            raise DisconnectionError

    return engine


def _sqlite(path: Path, begin: str, pool_size: int) -> AsyncEngine:
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(path)),
        # The driver's own BEGIN comes too late for savepoints, reads and schema changes.
        connect_args={"isolation_level": None, "timeout": WAIT},
        pool_size=pool_size,
        max_overflow=0,
        pool_timeout=WAIT,
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "do_connect")
    def create(*_: object) -> None:
        _create_in_wal_mode(path)

    @event.listens_for(engine.sync_engine, "connect")
    def enforce_foreign_keys(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine.sync_engine, "begin")
    def begin_now(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def _create_in_wal_mode(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)  # SQLite gives its side files the same mode
    deadline = time.monotonic() + WAIT
    with closing(sqlite3.connect(path)) as connection:
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                # Two processes that switch a new file at once do not wait for each other.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
