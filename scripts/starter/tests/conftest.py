import pytest
from starter.settings import AppSettings

from app_kit.database import Database
from app_kit.settings import new_secret
from starter.app import create_app
from starter.migrations import migrations


@pytest.fixture
async def app(database_url):
    """The app on an empty database: SQLite, and under `make test-all` PostgreSQL too."""
    await migrations.upgrade(Database(database_url))
    url = "http://127.0.0.1:8000"
    return create_app(
        AppSettings(secret_key=new_secret(), public_url=url, database_url=database_url)
    )
