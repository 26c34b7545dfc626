from datetime import datetime
from typing import Self

from msgspec import Struct

from bookings.booking.models import Booking
from bookings.fields import Id, Minutes, Start, TimeZone, Title
from bookings.room.schemas import RoomView
from bookings.times import zone_named


class Meeting(Struct, forbid_unknown_fields=True):
    room_id: Id
    title: Title
    start: Start
    minutes: Minutes


class NewBooking(Meeting):
    time_zone: TimeZone


class Move(Struct, forbid_unknown_fields=True):
    start: Start
    time_zone: TimeZone
    minutes: Minutes | None = None
    room_id: Id | None = None


class BookingView(Struct):
    id: int
    title: str
    start: datetime
    end: datetime
    time_zone: str
    room: RoomView

    @classmethod
    def of(cls, booking: Booking, time_zone: str | None = None) -> Self:
        zone = zone_named(time_zone or booking.room.building.time_zone)
        return cls(
            id=booking.id,
            title=booking.title,
            start=booking.starts_at.astimezone(zone),
            end=booking.ends_at.astimezone(zone),
            time_zone=zone.key,
            room=RoomView.of(booking.room),
        )
