import csv
import io
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from sqlalchemy import insert

from apps.bookings.tests.running import DAY, meeting
from bookings.booking.models import Booking


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\N{BYTE ORDER MARK}"), newline="")))


async def test_the_export_holds_only_the_callers_bookings(ada, bob):
    booking = (await ada.post("/bookings", json=meeting())).json()
    await bob.post("/bookings", json=meeting(room_id=2))
    response = await ada.get("/bookings/export", params={"time_zone": "Asia/Tokyo"})
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert rows_of(response.text) == [
        {
            "title": "Planning",
            "building": "Canal House",
            "room": "Dinghy",
            "start": f"{DAY}T17:00+09:00",
            "end": f"{DAY}T18:00+09:00",
            "id": str(booking["id"]),
        }
    ]


async def test_every_title_stays_text_in_a_spreadsheet(ada):
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", "007", "1/2"]
    plain = ['Été, "bis"\n=1', "a;=1+1;b", "会議"]
    for hour, title in enumerate(risky + plain):
        await ada.post("/bookings", json=meeting(f"{DAY}T{hour:02}:00", title=title))
    text = (await ada.get("/bookings/export")).text
    assert [row["title"] for row in rows_of(text)] == [f"'{each}" for each in risky] + plain
    at_semicolons = list(csv.reader(io.StringIO(text, newline=""), delimiter=";"))
    assert {len(row) for row in at_semicolons} == {1}


async def test_a_wrong_time_zone_is_refused_before_the_file_begins(ada):
    assert (await ada.get("/bookings/export", params={"time_zone": "Mars"})).status_code == 400


async def test_a_long_export_reports_its_progress(site):
    hours = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(1201)]
    rows = [
        {"room_id": 1, "owner": "ada", "title": "Past", "starts_at": start, "ends_at": end}
        for start, end in pairwise(hours)
    ]
    async with site.database.write() as session:
        await session.execute(insert(Booking), rows[::-1])
    reports = []

    async def note(done, total, message):
        reports.append((done, total))

    async with site.mcp() as client:
        result = await client.call_tool(
            "booking_export", {"time_zone": "UTC"}, progress_callback=note
        )
    starts = [datetime.fromisoformat(row["start"]) for row in rows_of(result.content[0].text)]
    assert starts == hours[:-1]
    assert reports[-1] == (1200, 1200)
