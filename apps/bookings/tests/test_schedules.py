import asyncio
import json

from apps.bookings.tests.running import AUTUMN, DAY, PARIS, meeting


async def schedule(http, path="rooms/1", **query):
    return (await http.get(f"/schedules/{path}", params={"day": DAY} | query)).json()


async def test_others_see_only_that_a_room_is_taken(ada, bob):
    booking = (await ada.post("/bookings", json=meeting())).json()
    times = {"start": booking["start"], "end": booking["end"]}
    for path in "rooms/1", "buildings/1":
        assert (await schedule(bob, path))["rooms"][0]["busy"] == [times]
        assert (await schedule(ada, path))["rooms"][0]["busy"] == [
            times | {"booking_id": booking["id"], "title": "Planning"}
        ]


async def test_the_day_is_the_viewers_own(ada):
    await ada.post("/bookings", json=meeting(f"{DAY}T01:00"))
    assert (await schedule(ada, time_zone="America/New_York"))["rooms"][0]["busy"] == []
    [busy] = (await schedule(ada, time_zone="Asia/Kolkata"))["rooms"][0]["busy"]
    assert busy["start"] == f"{DAY}T04:30:00+05:30"


async def test_both_of_the_hours_that_look_alike_can_be_booked(ada):
    starts = [f"{AUTUMN}T02:00:00+02:00", f"{AUTUMN}T02:00:00+01:00", f"{AUTUMN}T23:30:00+01:00"]
    for start in starts:
        await ada.post("/bookings", json=meeting(start))
    assert [
        busy["start"] for busy in (await schedule(ada, day=AUTUMN))["rooms"][0]["busy"]
    ] == starts


async def test_a_day_out_of_range_is_refused(ada):
    assert (await schedule(ada, day="9999-12-31"))["status_code"] == 400


async def test_a_subscriber_hears_of_a_booking_and_of_a_move_in_both_rooms(site, bob):
    uris = [f"app://rooms/{room_id}/schedule?day={DAY}" for room_id in (1, 2)]
    async with (
        asyncio.timeout(10),
        site.mcp() as client,
        client.listen(resource_subscriptions=uris) as changes,
    ):
        booking = (await bob.post("/bookings", json=meeting())).json()
        assert (await anext(changes)).uri == uris[0]
        [content] = (await client.read_resource(uris[0])).contents
        assert len(json.loads(content.text)["rooms"][0]["busy"]) == 1

        move = {"start": f"{DAY}T10:00", "time_zone": PARIS, "room_id": 2}
        await bob.patch(f"/bookings/{booking['id']}", json=move)
        assert {(await anext(changes)).uri for _ in uris} == set(uris)

        await bob.delete(f"/bookings/{booking['id']}")
        assert (await anext(changes)).uri == uris[1]
