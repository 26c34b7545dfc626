from litestar.exceptions import NotFoundException
from sqlalchemy import Select, exists, select
from sqlalchemy.ext.asyncio import AsyncSession

from bookings.booking.models import Booking
from bookings.room.models import Building, Room
from bookings.times import Span


def rooms(building_id: int | None = None, seats: int = 1) -> Select[Room]:
    """The smallest first, so that a small meeting leaves the large rooms free."""
    query = select(Room).where(Room.seats >= seats).order_by(Room.seats, Room.id)
    return query.where(Room.building_id == building_id) if building_id else query


def free_rooms(span: Span, building_id: int | None, seats: int) -> Select[Room]:
    is_taken = exists().where(Booking.room_id == Room.id, Booking.overlaps(*span))
    return rooms(building_id, seats).where(~is_taken)


async def get_room(session: AsyncSession, room_id: int, *, lock: bool = False) -> Room:
    """With `lock`, any other transaction that locks this room waits until this one ends."""
    query = select(Room).where(Room.id == room_id)
    room = await session.scalar(query.with_for_update(of=Room) if lock else query)
    if room is None:
        raise NotFoundException(f"There is no room {room_id}.")
    return room


async def get_building(session: AsyncSession, building_id: int) -> Building:
    building = await session.get(Building, building_id)
    if building is None:
        raise NotFoundException(f"There is no building {building_id}.")
    return building


async def check_building(session: AsyncSession, building_id: int | None) -> None:
    """Or a wrong id would look like a building with no free room."""
    if building_id is not None:
        await get_building(session, building_id)
