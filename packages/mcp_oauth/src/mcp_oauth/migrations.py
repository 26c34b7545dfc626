"""The migrations of this package's tables. Alembic is slow to import, so no server imports this."""

from pathlib import Path

from app_kit.migrations import Migrations
from mcp_oauth.models import metadata

migrations = Migrations(Path(__file__).with_name("versions"), metadata, "oauth_version")
