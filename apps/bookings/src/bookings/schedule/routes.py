from litestar import Controller, get
from litestar.di import NamedDependency

from app_kit.database import Database
from bookings.booking.models import Booking
from bookings.fields import Day, IdInPath, ShownIn
from bookings.schedule.queries import building_schedule, room_schedule
from bookings.schedule.schemas import Schedule
from mcp_core import Card, Icon, mcp_options, watch_model

ROOM_SCHEDULE = "app://rooms/{room_id}/schedule{?day,time_zone}"

# Each commit that touches a booking notifies its room's subscribers, and both rooms' after a move.
schedule_watcher = watch_model(Booking, ROOM_SCHEDULE)


class ScheduleController(Controller):
    """See when rooms are taken on a day."""

    path = "/schedules"
    tags = ["Schedules"]
    opt = mcp_options(title="Schedules", icons=[Icon("icons/calendar.svg", sizes=["any"])])

    @get(
        "/buildings/{building_id:int}",
        opt=mcp_options(
            title="Show a day's timeline", ui=Card("bookings/card.html", prefers_border=True)
        ),
    )
    async def building(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        building_id: IdInPath,
        day: Day = None,
        time_zone: ShownIn = None,
    ) -> Schedule:
        """Show a day in every room of a building, as a timeline on which the user can book."""
        async with db.sessions() as session:
            return await building_schedule(session, user, building_id, day, time_zone)

    @get(
        "/rooms/{room_id:int}",
        opt=mcp_options(title="Show a room's day", resource=ROOM_SCHEDULE, subscribe=True),
    )
    async def room(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        room_id: IdInPath,
        day: Day = None,
        time_zone: ShownIn = None,
    ) -> Schedule:
        """Show when one room is taken on a day."""
        async with db.sessions() as session:
            return await room_schedule(session, user, room_id, day, time_zone)
