"""Every change to a booking. Each has committed when it returns, and so before any response.

On PostgreSQL a change locks the booking and then the room, always in that order. SQLite has no row
locks and needs none, since `db.write()` runs one transaction at a time.
"""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from litestar.exceptions import ClientException, ValidationException
from litestar.status_codes import HTTP_409_CONFLICT
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from app_kit.database import Database
from bookings.booking.models import Booking
from bookings.booking.queries import get_booking
from bookings.booking.schemas import Move, NewBooking
from bookings.room.queries import get_room
from bookings.times import Span, local, slot, zone_named


async def book(db: Database, owner: str, wanted: NewBooking) -> Booking:
    zone = zone_named(wanted.time_zone)
    span = slot(wanted.start, wanted.minutes, zone)
    async with db.write() as session:
        booking = Booking(owner=owner, title=wanted.title)
        await _place(session, booking, wanted.room_id, span, zone)
        session.add(booking)
    return booking


async def move(db: Database, owner: str, booking_id: int, wanted: Move) -> Booking:
    zone = zone_named(wanted.time_zone)
    async with db.write() as session:
        booking = await get_booking(session, owner, booking_id, lock=True)
        minutes = wanted.minutes or (booking.ends_at - booking.starts_at) // timedelta(minutes=1)
        span = slot(wanted.start, minutes, zone)
        await _place(session, booking, wanted.room_id or booking.room_id, span, zone)
    return booking


async def cancel(db: Database, owner: str, booking_id: int) -> None:
    async with db.write() as session:
        await session.delete(await get_booking(session, owner, booking_id, lock=True))


async def _place(
    session: AsyncSession, booking: Booking, room_id: int, span: Span, zone: ZoneInfo
) -> None:
    """Put the booking in a room, whose lock lets one caller at a time find the slot free."""
    if span.end <= (now := datetime.now(UTC)):
        raise ValidationException(f"That time has passed. It is now {local(now, zone)}.")
    room = await get_room(session, room_id, lock=True)
    clash = await session.scalar(
        select(Booking)
        .where(Booking.room_id == room.id, Booking.overlaps(*span), Booking.id != booking.id)
        .order_by(Booking.starts_at)
        .limit(1)
    )
    if clash is not None:
        raise ClientException(
            f"{room.name} is taken from {local(clash.starts_at, zone)} to "
            f"{local(clash.ends_at, zone)}. Choose another time or room.",
            status_code=HTTP_409_CONFLICT,
        )
    booking.room = room
    booking.starts_at, booking.ends_at = span
