from datetime import date, datetime
from typing import Self
from zoneinfo import ZoneInfo

from msgspec import Struct

from bookings.booking.models import Booking
from bookings.room.schemas import BuildingView


class Busy(Struct, omit_defaults=True):
    """A time when a room is taken. Only the booking's owner sees its id and title."""

    start: datetime
    end: datetime
    booking_id: int | None = None
    title: str | None = None

    @classmethod
    def of(cls, booking: Booking, viewer: str, zone: ZoneInfo) -> Self:
        start, end = booking.starts_at.astimezone(zone), booking.ends_at.astimezone(zone)
        if booking.owner == viewer:
            return cls(start, end, booking.id, booking.title)
        return cls(start, end)


class RoomDay(Struct):
    id: int
    name: str
    seats: int
    busy: list[Busy]


class Schedule(Struct):
    building: BuildingView
    day: date
    time_zone: str
    start: datetime
    end: datetime
    rooms: list[RoomDay]
