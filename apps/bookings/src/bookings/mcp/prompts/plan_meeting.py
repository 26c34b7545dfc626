from litestar.di import NamedDependency
from sqlalchemy import select

from app_kit.database import Database
from bookings.room.models import Building
from mcp_core import Prompt


async def building_names(typed: str, db: NamedDependency[Database]) -> list[str]:
    async with db.sessions() as session:
        names = await session.scalars(select(Building.name).order_by(Building.name))
        return [name for name in names if typed.casefold() in name.casefold()]


class PlanMeetingPrompt(Prompt):
    """Find a time and a room for a meeting.

    Args:
        building: Where to meet.
        people: How many will come.
        when: In your own words, such as "Friday afternoon".
    """

    title = "Plan a meeting"
    complete = {"building": building_names}

    async def call(self, building: str, people: int, when: str) -> str:
        return self.ctx.gettext(
            "I need a room for {people} in {building}, {when}. Show me that day's timeline, "
            "suggest the smallest room that fits, and book it once I agree."
        ).format(building=building, people=people, when=when)
