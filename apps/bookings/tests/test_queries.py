"""The work of a call does not grow with the number of other bookings."""

import re
import sqlite3
from contextlib import closing

from sqlalchemy import Engine, event

from apps.bookings.tests.running import DAY, PARIS, meeting, running


async def test_no_call_reads_more_than_a_range_of_an_index(tmp_path):
    statements = []

    def note(connection, cursor, statement, parameters, context, many):
        if "FROM bookings" in statement:
            statements.append((statement, parameters))

    when = {"start": f"{DAY}T15:00", "minutes": 60, "time_zone": PARIS}
    async with running(f"sqlite:///{tmp_path}/test.sqlite3") as site, site.rest() as ada:
        event.listen(Engine, "before_cursor_execute", note)
        try:
            for room_id in range(1, 8):
                booking = (await ada.post("/bookings", json=meeting(room_id=room_id))).json()
            await ada.patch(f"/bookings/{booking['id']}", json=when)
            await ada.get("/rooms/free", params=when)
            for path in "/bookings", "/bookings/export", "/schedules/buildings/1":
                await ada.get(path)
        finally:
            event.remove(Engine, "before_cursor_execute", note)

    with closing(sqlite3.connect(tmp_path / "test.sqlite3")) as connection:
        steps = [
            row[3]
            for sql, values in statements
            for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", values)
        ]
    unbounded = [
        step for step in steps if "bookings" in step and not re.search("starts_at>|rowid=", step)
    ]
    [ids_to_export] = unbounded
    assert "COVERING INDEX ix_bookings_owner" in ids_to_export
