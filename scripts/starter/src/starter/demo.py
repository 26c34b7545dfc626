"""Data to develop against."""

from app_kit.database import Database


async def load_demo(database: Database) -> None:
    """`make dev` calls this at every start, so add only the rows that are missing."""
