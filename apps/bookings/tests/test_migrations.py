from sqlalchemy import func, select

from app_kit.database import Database
from bookings.demo import load_demo
from bookings.migrations import migrations
from bookings.room.models import Room


async def test_the_migrations_match_the_models(database_url):
    assert await migrations.differences(Database(database_url)) == [], "Run `make migration`."


async def test_the_demo_data_is_loaded_once(database_url):
    database = Database(database_url)
    await migrations.upgrade(database)
    async with database.lifespan():
        assert [await load_demo(database), await load_demo(database)] == [True, False]
        async with database.sessions() as session:
            assert await session.scalar(select(func.count(Room.id))) == 7
