from litestar import Controller, get, post
from litestar.di import NamedDependency
from litestar.exceptions import NotFoundException
from litestar.params import JSONBody
from msgspec.structs import asdict

from app_kit.database import Database
from bookings.booking import changes
from bookings.booking.schemas import BookingView, Meeting, NewBooking
from bookings.fields import IdInPath, MinutesInQuery, Seats, StartInQuery
from bookings.paging import Page, Paging
from bookings.room.queries import free_rooms, get_building, get_room
from bookings.room.schemas import RoomView
from bookings.scopes import WRITE
from bookings.times import slot, zone_named
from mcp_core import mcp_options, require_scopes


class FrontDeskController(Controller):
    """The front desk of one building. Every time is the building's local time."""

    # Over MCP, `building_id` comes from the endpoint's URL, and no argument can change it.
    path = "/buildings/{building_id:int}"
    tags = ["Front desk"]
    opt = mcp_options(title="Front desk", endpoint=True)

    @get("/free-rooms", opt=mcp_options(title="Find a free room"))
    async def search(
        self,
        db: NamedDependency[Database],
        paging: NamedDependency[Paging],
        building_id: IdInPath,
        start: StartInQuery,
        minutes: MinutesInQuery,
        seats: Seats = 1,
    ) -> Page[RoomView]:
        """Find the rooms of this building that are free, the smallest first."""
        async with db.sessions() as session:
            building = await get_building(session, building_id)
            span = slot(start, minutes, zone_named(building.time_zone))
            return await paging.fetch(session, free_rooms(span, building_id, seats), RoomView.of)

    @post(
        "/bookings",
        guards=[require_scopes(WRITE)],
        opt=mcp_options(title="Book a room", behaviour="additive"),
    )
    async def book(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        building_id: IdInPath,
        data: JSONBody[Meeting],
    ) -> BookingView:
        """Book a room of this building."""
        async with db.sessions() as session:
            room = await get_room(session, data.room_id)
        if room.building_id != building_id:
            raise NotFoundException(f"This building has no room {room.id}.")
        wanted = NewBooking(**asdict(data), time_zone=room.building.time_zone)
        return BookingView.of(await changes.book(db, user, wanted))
