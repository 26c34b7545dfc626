from datetime import UTC, datetime

from litestar.di import NamedDependency
from msgspec import Struct
from sqlalchemy import select

from app_kit.database import Database
from bookings.room.models import Building
from bookings.times import local, zone_named
from mcp_core import Tool


class BuildingNow(Struct):
    id: int
    name: str
    time_zone: str
    now: str


class ListBuildingsTool(Tool):
    """List the buildings, each with its time zone and the date and time there now."""

    title = "List buildings"
    behaviour = "read_only"

    async def call(self, db: NamedDependency[Database]) -> list[BuildingNow]:
        now = datetime.now(UTC)
        async with db.sessions() as session:
            return [
                BuildingNow(
                    each.id, each.name, each.time_zone, local(now, zone_named(each.time_zone))
                )
                for each in await session.scalars(select(Building).order_by(Building.name))
            ]
