"""A person's bookings as CSV, made a batch at a time and safe to open in a spreadsheet."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Sequence

from app_kit.database import Database
from bookings.booking.models import Booking
from bookings.booking.queries import in_order, owned_by
from bookings.times import local, zone_named
from mcp_core import RequestContext

BATCH = 500
# The title is first so that its quotes hold even in a spreadsheet that splits at semicolons.
COLUMNS = ("title", "building", "room", "start", "end", "id")


async def csv_chunks(
    db: Database, ctx: RequestContext, owner: str, time_zone: str | None
) -> AsyncIterator[str]:
    """No connection is held between batches, so a slow reader keeps nobody waiting."""
    async with db.sessions() as session:
        ids = (await session.scalars(owned_by(owner).with_only_columns(Booking.id))).all()
    yield "\N{BYTE ORDER MARK}" + _lines([COLUMNS])  # which tells Excel that this is UTF-8
    for done in range(0, len(ids), BATCH):
        batch = ids[done : done + BATCH]
        async with db.sessions() as session:
            bookings = await session.scalars(in_order().where(Booking.id.in_(batch)))
            lines = _lines(_row(booking, time_zone) for booking in bookings)
        yield lines
        await ctx.progress(done + len(batch), len(ids))


def _row(booking: Booking, time_zone: str | None) -> Sequence[object]:
    room = booking.room
    zone = zone_named(time_zone or room.building.time_zone)
    names = map(_as_text, (booking.title, room.building.name, room.name))
    return [*names, local(booking.starts_at, zone), local(booking.ends_at, zone), booking.id]


def _as_text(cell: str) -> str:
    """A spreadsheet would run `=1+1`, and turn `007` into 7."""
    return cell if cell[:1].isalpha() else f"'{cell}"


def _lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
