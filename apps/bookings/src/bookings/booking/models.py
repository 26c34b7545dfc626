from datetime import datetime, timedelta

from sqlalchemy import CheckConstraint, ColumnElement, ForeignKey, Index, and_
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bookings.room.models import Room
from bookings.tables import Base

MIN_MINUTES = 5
MAX_MINUTES = 12 * 60


class Booking(Base):
    __tablename__ = "bookings"
    __table_args__ = (
        Index(None, "room_id", "starts_at"),
        Index(None, "owner", "starts_at", "id"),
        CheckConstraint("starts_at < ends_at", name="ends_after_start"),
        # Or SQLite reuses the last id, and a repeated cancellation would hit a newer booking.
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    room_id: Mapped[int] = mapped_column(ForeignKey(Room.id))
    owner: Mapped[str]
    title: Mapped[str]
    starts_at: Mapped[datetime]
    ends_at: Mapped[datetime]

    room: Mapped[Room] = relationship(lazy="raise")

    @classmethod
    def ends_after(cls, moment: datetime) -> ColumnElement[bool]:
        # No booking is longer than this, which lets the indexes skip all of the past.
        return and_(cls.starts_at > moment - timedelta(minutes=MAX_MINUTES), cls.ends_at > moment)

    @classmethod
    def overlaps(cls, start: datetime, end: datetime) -> ColumnElement[bool]:
        return and_(cls.ends_after(start), cls.starts_at < end)
