import asyncio
import stat
from datetime import UTC, datetime, timedelta, timezone

import pytest
from sqlalchemy import Column, ForeignKey, Integer, Table, insert, select, text, update
from sqlalchemy.exc import IntegrityError, StatementError

from app_kit.database import Database, UTCDateTime, named_metadata

metadata = named_metadata()
counters = Table(
    "counters",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("value", Integer),
    Column("parent", ForeignKey("counters.id")),
    Column("at", UTCDateTime),
)


@pytest.fixture
async def database(database_url):
    database = Database(database_url)
    async with database.lifespan():
        async with database.write_engine.begin() as connection:
            await connection.run_sync(metadata.create_all)
        yield database


async def column(database, name):
    async with database.sessions() as session:
        return list(await session.scalars(select(counters.c[name]).order_by("id")))


async def test_transactions_that_read_then_write_lose_nothing(database):
    other_process = Database(database.url)
    async with database.write() as session:
        await session.execute(insert(counters).values(id=1, value=0))

    async def increment(database):
        async with database.write() as session:
            value = await session.scalar(select(counters.c.value).with_for_update())
            await session.execute(update(counters).values(value=value + 1))

    async with other_process.lifespan():
        await asyncio.gather(*map(increment, [database, other_process] * 20))
    assert await column(database, "value") == [40]


async def test_a_savepoint_rolls_back_alone_and_commits_only_with_its_transaction(database):
    async with database.write() as session:
        await session.execute(insert(counters).values(id=1))
        savepoint = await session.begin_nested()
        await session.execute(insert(counters).values(id=2))
        await savepoint.rollback()
    with pytest.raises(KeyError):
        async with database.write() as session:
            async with session.begin_nested():
                await session.execute(insert(counters).values(id=3))
            raise KeyError
    assert await column(database, "id") == [1]


async def test_a_cancelled_write_rolls_back_and_frees_the_lock(database):
    async def slow(id):
        async with database.write() as session:
            await session.execute(insert(counters).values(id=id))
            await asyncio.Event().wait()

    for step in range(1, 25):
        await (await database.write_engine.connect()).close()  # so that a transaction is what stops
        task = asyncio.create_task(slow(step))
        await asyncio.sleep(step / 5000)
        task.cancel()
        await asyncio.wait([task])
    async with asyncio.timeout(10), database.write() as session:
        await session.execute(insert(counters).values(id=100))
    assert await column(database, "id") == [100]


async def test_foreign_keys_hold_and_errors_quote_no_parameters(database):
    with pytest.raises(IntegrityError) as caught:
        async with database.write() as session:
            await session.execute(insert(counters).values(id=1, value=987654, parent=2))
    assert "987654" not in str(caught.value)


async def test_a_moment_comes_back_in_utc_and_a_naive_one_is_refused(database):
    noon_in_delhi = datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    async with database.write() as session:
        await session.execute(
            insert(counters), [{"id": 1, "at": noon_in_delhi}, {"id": 2, "at": None}]
        )
    at, nothing = await column(database, "at")
    assert (at, at.tzinfo, nothing) == (datetime(2030, 1, 1, 6, 30, tzinfo=UTC), UTC, None)
    with pytest.raises(StatementError, match="without a time zone"):
        async with database.write() as session:
            await session.execute(insert(counters).values(at=at.replace(tzinfo=None)))


async def test_sqlite_files_are_private_and_in_wal_mode_in_any_folder(tmp_path):
    folder = tmp_path / "100% odd? #é" / "data"
    database = Database(f"sqlite:///{folder}/app.sqlite3")
    async with database.lifespan(), database.write() as session:
        assert await session.scalar(text("PRAGMA journal_mode")) == "wal"
        modes = {
            path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]
        }
    assert modes.pop("data") == 0o700
    assert modes == dict.fromkeys(["app.sqlite3", "app.sqlite3-wal", "app.sqlite3-shm"], 0o600)


async def test_the_first_query_after_postgresql_restarts_succeeds(postgres):
    database = Database(postgres.create_database() + "?sslmode=disable")

    async def query():
        async with database.sessions() as session:
            return await session.scalar(text("SELECT 1"))

    async with database.lifespan():
        await asyncio.gather(*(query() for _ in range(8)))
        await asyncio.to_thread(postgres.stop)
        await asyncio.to_thread(postgres.start)
        assert await asyncio.gather(*(query() for _ in range(8))) == [1] * 8
