from collections.abc import Sequence
from datetime import date

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from bookings.booking.models import Booking
from bookings.room.models import Building, Room
from bookings.room.queries import get_building, get_room, rooms
from bookings.room.schemas import BuildingView
from bookings.schedule.schemas import Busy, RoomDay, Schedule
from bookings.times import whole_day, zone_named


async def room_schedule(
    session: AsyncSession, viewer: str, room_id: int, day: date | None, time_zone: str | None
) -> Schedule:
    room = await get_room(session, room_id)
    return await _schedule(session, viewer, room.building, [room], day, time_zone)


async def building_schedule(
    session: AsyncSession, viewer: str, building_id: int, day: date | None, time_zone: str | None
) -> Schedule:
    building = await get_building(session, building_id)
    its_rooms = (await session.scalars(rooms(building_id))).all()
    return await _schedule(session, viewer, building, its_rooms, day, time_zone)


async def _schedule(
    session: AsyncSession,
    viewer: str,
    building: Building,
    shown: Sequence[Room],
    day: date | None,
    time_zone: str | None,
) -> Schedule:
    zone = zone_named(time_zone or building.time_zone)
    span = whole_day(day, zone)
    days = {room.id: RoomDay(room.id, room.name, room.seats, []) for room in shown}
    query = select(Booking).where(Booking.room_id.in_(days), Booking.overlaps(*span))
    for booking in await session.scalars(query.order_by(Booking.starts_at)):
        days[booking.room_id].busy.append(Busy.of(booking, viewer, zone))
    start, end = (moment.astimezone(zone) for moment in span)
    return Schedule(BuildingView.of(building), start.date(), zone.key, start, end, [*days.values()])
