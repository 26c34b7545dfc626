from litestar.exceptions import NotFoundException
from sqlalchemy import Select, select
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import selectinload

from bookings.booking.models import Booking


def in_order() -> Select[Booking]:
    return (
        select(Booking).order_by(Booking.starts_at, Booking.id).options(selectinload(Booking.room))
    )


def owned_by(owner: str) -> Select[Booking]:
    return in_order().where(Booking.owner == owner)


async def get_booking(
    session: AsyncSession, owner: str, booking_id: int, *, lock: bool = False
) -> Booking:
    """Another person's booking looks the same as one that does not exist."""
    query = owned_by(owner).where(Booking.id == booking_id)
    booking = await session.scalar(query.with_for_update() if lock else query)
    if booking is None:
        raise NotFoundException(f"You have no booking {booking_id}.")
    return booking
