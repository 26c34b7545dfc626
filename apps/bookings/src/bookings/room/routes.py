from litestar import Controller, get
from litestar.di import NamedDependency

from app_kit.database import Database
from bookings.fields import (
    IdInPath,
    InBuilding,
    MinutesInQuery,
    Seats,
    StartInQuery,
    TimeZoneInQuery,
)
from bookings.paging import Page, Paging
from bookings.room.queries import check_building, free_rooms, get_room, rooms
from bookings.room.schemas import RoomView
from bookings.times import slot, zone_named
from mcp_core import mcp_options


class RoomController(Controller):
    """Find and inspect meeting rooms."""

    path = "/rooms"
    tags = ["Rooms"]
    opt = mcp_options(title="Rooms")

    @get("/free", opt=mcp_options(title="Find a free room", root=True))
    async def search(
        self,
        db: NamedDependency[Database],
        paging: NamedDependency[Paging],
        start: StartInQuery,
        minutes: MinutesInQuery,
        time_zone: TimeZoneInQuery,
        seats: Seats = 1,
        building_id: InBuilding = None,
    ) -> Page[RoomView]:
        """Find the rooms that are free for the whole of a meeting, the smallest first."""
        span = slot(start, minutes, zone_named(time_zone))
        async with db.sessions() as session:
            await check_building(session, building_id)
            return await paging.fetch(session, free_rooms(span, building_id, seats), RoomView.of)

    @get(opt=mcp_options(title="List rooms"))
    async def list(
        self,
        db: NamedDependency[Database],
        paging: NamedDependency[Paging],
        building_id: InBuilding = None,
    ) -> Page[RoomView]:
        """List the rooms, whether or not they are free."""
        async with db.sessions() as session:
            await check_building(session, building_id)
            return await paging.fetch(session, rooms(building_id), RoomView.of)

    @get(
        "/{room_id:int}",
        opt=mcp_options(title="Show a room", resource="app://rooms/{room_id}", cache_ttl=300),
    )
    async def show(self, db: NamedDependency[Database], room_id: IdInPath) -> RoomView:
        """Show a room's size and building."""
        async with db.sessions() as session:
            return RoomView.of(await get_room(session, room_id))
