from litestar.di import NamedDependency
from msgspec import Struct

from app_kit.database import Database
from bookings.booking import changes
from bookings.booking.schemas import BookingView, NewBooking
from bookings.schedule.queries import building_schedule
from bookings.schedule.schemas import Schedule
from bookings.scopes import WRITE
from mcp_core import Tool, require_scopes


class Booked(Struct):
    booking: BookingView
    schedule: Schedule


class BookSlotTool(Tool):
    """Book the slot that the user picked on the timeline, and return the timeline to draw."""

    title = "Book from the timeline"
    behaviour = "additive"
    visibility = "card"
    guards = [require_scopes(WRITE)]

    async def call(
        self, db: NamedDependency[Database], user: NamedDependency[str], slot: NewBooking
    ) -> Booked:
        booking = BookingView.of(await changes.book(db, user, slot), slot.time_zone)
        building_id, day = booking.room.building.id, booking.start.date()
        async with db.sessions() as session:
            schedule = await building_schedule(session, user, building_id, day, slot.time_zone)
        return Booked(booking, schedule)
