import asyncio
import sys

import pytest
import sqlalchemy as sa
from sqlalchemy import Column, ForeignKey, Integer, String, Table, inspect, text

from app_kit.database import Database, UTCDateTime, named_metadata
from app_kit.migrations import MigrationError, Migrations


def shop(directory, *, name_is_optional=True):
    metadata = named_metadata()
    Table(
        "shelves",
        metadata,
        Column("id", Integer, primary_key=True),
        Column("name", String(20), nullable=name_is_optional),
        Column("built_at", UTCDateTime),
    )
    Table(
        "items",
        metadata,
        Column("id", Integer, primary_key=True),
        Column("shelf_id", ForeignKey("shelves.id", ondelete="CASCADE")),
    )
    return Migrations(directory, metadata, "shop_version")


@pytest.fixture
async def first(tmp_path):
    migrations = shop(tmp_path / "100% my migrations")
    await migrations.write_revision('Create "shelves"')
    return migrations


@pytest.fixture
async def database(database_url):
    database = Database(database_url)
    async with database.lifespan():
        yield database


async def execute(database, *statements):
    async with database.write() as session:
        results = [await session.execute(text(statement)) for statement in statements]
        return results[-1].scalars().all() if results[-1].returns_rows else None


async def tables(database):
    async with database.engine.connect() as connection:
        return set(await connection.run_sync(lambda sync: inspect(sync).get_table_names()))


async def stock(migrations, database):
    await migrations.upgrade(database)
    await execute(
        database, "INSERT INTO shelves VALUES (1, 'top', NULL)", "INSERT INTO items VALUES (7, 1)"
    )


def write_second(migrations, body):
    (migrations.directory / "0002_by_hand.py").write_text(
        f"from alembic import op\nrevision = '0002'\ndown_revision = '0001'\ndef upgrade(): {body}"
    )


async def test_a_written_revision_matches_the_models_until_they_change(first, database):
    assert await first.is_behind(database)
    assert await first.differences(database) == []
    assert not await first.is_behind(database)
    assert await first.write_revision("Nothing") is None
    assert await shop(first.directory, name_is_optional=False).differences(database) != []


class Code(sa.TypeDecorator):
    impl, cache_ok = String, True


async def test_a_revision_with_defaults_and_an_apps_own_type_runs_on_both(first, database):
    await stock(first, database)
    shelves = first.metadata.tables["shelves"]
    shelves.append_column(Column("full", sa.Boolean, nullable=False, server_default=sa.false()))
    shelves.append_column(Column("seen_at", UTCDateTime, server_default=sa.func.now()))
    shelves.append_column(Column("code", Code(8)))
    await first.write_revision("Add columns")
    await first.upgrade(database)
    unfilled = 'SELECT id FROM shelves WHERE NOT "full" AND seen_at IS NOT NULL'
    assert await execute(database, unfilled) == [1]


@pytest.mark.filterwarnings("ignore:Revision 0002 is present more than once")
async def test_two_migrations_of_one_number_are_refused_with_the_fix(first, tmp_path):
    write_second(first, "pass")
    (first.directory / "0002_by_hand.py").rename(first.directory / "0002_theirs.py")
    write_second(first, "pass")
    with pytest.raises(MigrationError, match=r"0002, 0002\. Renumber one"):
        await first.upgrade(Database(f"sqlite:///{tmp_path}/db"))


async def test_altering_a_table_keeps_the_rows_that_refer_to_it(first, database):
    await stock(first, database)
    second = shop(first.directory, name_is_optional=False)
    assert (await second.write_revision("Require a name")).name == "0002_require_a_name.py"
    assert await second.differences(database) == []
    assert await execute(database, "SELECT id FROM items") == [7]


async def test_a_failed_migration_changes_nothing(first, database):
    write_second(first, "1 / 0")
    with pytest.raises(ZeroDivisionError):
        await first.upgrade(database)
    assert await tables(database) == set()


async def test_a_migration_that_would_orphan_rows_on_sqlite_is_refused(first, tmp_path):
    database = Database(f"sqlite:///{tmp_path}/shop.sqlite3")
    async with database.lifespan():
        await stock(first, database)
        write_second(first, "op.execute('DELETE FROM shelves')")
        with pytest.raises(MigrationError, match="foreign key of items"):
            await first.upgrade(database)
        assert await execute(database, "SELECT id FROM shelves") == [1]


async def test_an_earlier_release_accepts_a_later_database(first, database):
    write_second(first, "pass")
    await first.upgrade(database)
    (first.directory / "0002_by_hand.py").unlink()
    await first.upgrade(database)
    assert not await first.is_behind(database)
    assert await execute(database, "SELECT version_num FROM shop_version") == ["0002"]


async def test_two_packages_migrate_one_database_at_once(first, database, tmp_path):
    metadata = named_metadata()
    Table("people", metadata, Column("id", Integer, primary_key=True))
    other = Migrations(tmp_path / "other", metadata, "people_version")
    await other.write_revision("Create people")
    await asyncio.gather(*(migrations.upgrade(database) for migrations in [first, other] * 3))
    expected = {"shelves", "items", "shop_version", "people", "people_version"}
    assert await tables(database) == expected


@pytest.mark.slow
async def test_several_processes_migrate_one_database_at_once(first, database):
    write_second(first, "op.execute('INSERT INTO items VALUES (1, NULL)')")
    script = (
        "import asyncio, pathlib, sys\n"
        "from app_kit.database import Database\n"
        "from app_kit.migrations import Migrations\n"
        "migrations = Migrations(pathlib.Path(sys.argv[1]), None, 'shop_version')\n"
        "print(flush=True), input()\n"
        "asyncio.run(migrations.upgrade(Database(sys.argv[2])))"
    )
    command = [sys.executable, "-c", script, first.directory, database.url]
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    processes = [await asyncio.create_subprocess_exec(*command, **pipes) for _ in range(4)]
    for process in processes:
        await process.stdout.readline()
    await asyncio.gather(*(process.communicate(b"go\n") for process in processes))
    assert [process.returncode for process in processes] == [0] * 4
    assert await execute(database, "SELECT id FROM items") == [1]
