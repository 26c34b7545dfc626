from datetime import UTC, datetime

from litestar import Controller, delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from litestar.response import Stream

from app_kit.database import Database
from bookings.booking import changes
from bookings.booking.export import csv_chunks
from bookings.booking.models import Booking
from bookings.booking.queries import get_booking, owned_by
from bookings.booking.schemas import BookingView, Move, NewBooking
from bookings.fields import IdInPath, ShownIn
from bookings.paging import Page, Paging
from bookings.scopes import WRITE
from bookings.times import zone_named
from mcp_core import PublicError, RequestContext, mcp_options, require_scopes


class BookingController(Controller):
    """Make, list, move, cancel and export your own bookings."""

    path = "/bookings"
    tags = ["Bookings"]
    opt = mcp_options(title="Bookings")

    @post(
        guards=[require_scopes(WRITE)],
        opt=mcp_options(title="Book a room", root=True, behaviour="additive"),
    )
    async def create(
        self, db: NamedDependency[Database], user: NamedDependency[str], data: JSONBody[NewBooking]
    ) -> BookingView:
        """Book a room. It is refused if any part of the time is taken."""
        return BookingView.of(await changes.book(db, user, data), data.time_zone)

    @get(opt=mcp_options(title="List my bookings"))
    async def list(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        paging: NamedDependency[Paging],
        time_zone: ShownIn = None,
    ) -> Page[BookingView]:
        """List your bookings that have not ended, the soonest first."""
        query = owned_by(user).where(Booking.ends_after(datetime.now(UTC)))
        async with db.sessions() as session:
            return await paging.fetch(session, query, lambda row: BookingView.of(row, time_zone))

    @get(
        "/{booking_id:int}",
        opt=mcp_options(title="Show a booking", resource="app://bookings/{booking_id}{?time_zone}"),
    )
    async def show(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        booking_id: IdInPath,
        time_zone: ShownIn = None,
    ) -> BookingView:
        """Show one of your bookings."""
        async with db.sessions() as session:
            return BookingView.of(await get_booking(session, user, booking_id), time_zone)

    @patch(
        "/{booking_id:int}",
        guards=[require_scopes(WRITE)],
        opt=mcp_options(title="Move a booking", behaviour="idempotent"),
    )
    async def move(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        booking_id: IdInPath,
        data: JSONBody[Move],
    ) -> BookingView:
        """Move one of your bookings. It keeps its length and its room unless you give others."""
        return BookingView.of(await changes.move(db, user, booking_id, data), data.time_zone)

    @delete(
        "/{booking_id:int}",
        guards=[require_scopes(WRITE)],
        opt=mcp_options(title="Cancel a booking"),
    )
    async def cancel(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        ctx: NamedDependency[RequestContext],
        booking_id: IdInPath,
    ) -> None:
        """Cancel one of your bookings."""
        if ctx.can_elicit:
            # The handler runs again with the answer, so ask before changing anything.
            async with db.sessions() as session:
                booking = BookingView.of(await get_booking(session, user, booking_id))
            question = ctx.gettext("Cancel “{title}” in {room} on {start}?").format(
                title=booking.title,
                room=booking.room.name,
                start=f"{booking.start:%Y-%m-%d %H:%M} ({booking.time_zone})",
            )
            if not await ctx.confirm(question):
                raise PublicError("The user did not confirm, so the booking stands.")
        await changes.cancel(db, user, booking_id)

    @get(
        "/export",
        media_type="text/csv",
        response_headers={"content-disposition": 'attachment; filename="bookings.csv"'},
        opt=mcp_options(title="Export my bookings", long_running=True),
    )
    async def export(
        self,
        db: NamedDependency[Database],
        user: NamedDependency[str],
        ctx: NamedDependency[RequestContext],
        time_zone: ShownIn = None,
    ) -> Stream:
        """Export all of your bookings, past and future, as CSV."""
        if time_zone:
            zone_named(time_zone)  # once the stream has begun, it is too late to refuse
        return Stream(csv_chunks(db, ctx, user, time_zone))
