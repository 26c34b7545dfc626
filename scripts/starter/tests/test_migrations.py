from app_kit.database import Database
from starter.migrations import migrations


async def test_the_migrations_match_the_models(database_url):
    assert await migrations.differences(Database(database_url)) == [], "Run `make migration`."
