import asyncio

import pytest
from sqlalchemy import event
from sqlalchemy.orm import Session

from apps.bookings.tests.running import DAY, PARIS, meeting
from bookings.scopes import READ


async def book(http, *start, **changes):
    response = await http.post("/bookings", json=meeting(*start, **changes))
    assert response.status_code == 201, response.text
    return response.json()


def move(http, booking, start, **changes):
    body = {"start": f"{DAY}T{start}", "time_zone": PARIS} | changes
    return http.patch(f"/bookings/{booking['id']}", json=body)


async def test_a_booking_can_be_read_back_and_cancelled(ada):
    booking = await book(ada)
    assert booking == {
        "id": booking["id"],
        "title": "Planning",
        "start": f"{DAY}T10:00:00+02:00",
        "end": f"{DAY}T11:00:00+02:00",
        "time_zone": PARIS,
        "room": {
            "id": 1,
            "name": "Dinghy",
            "seats": 2,
            "building": {"id": 1, "name": "Canal House", "time_zone": PARIS},
        },
    }
    path = f"/bookings/{booking['id']}"
    assert (await ada.get(path)).json() == booking
    assert (await ada.delete(path)).status_code == 204
    assert (await ada.get(path)).status_code == 404


async def test_a_repeated_cancellation_spares_a_newer_booking(ada):
    path = f"/bookings/{(await book(ada))['id']}"
    await ada.delete(path)
    await book(ada)
    assert (await ada.delete(path)).status_code == 404


async def test_bookings_that_touch_do_not_clash(ada, bob):
    await book(ada)
    await book(bob, f"{DAY}T09:00")
    await book(bob, f"{DAY}T11:00")


@pytest.mark.parametrize(
    ("start", "minutes"), [("09:01", 60), ("10:59", 5), ("10:15", 15), ("00:00", 720)]
)
async def test_an_overlap_is_refused_with_the_time_that_is_taken(ada, bob, start, minutes):
    await book(ada)
    response = await bob.post("/bookings", json=meeting(f"{DAY}T{start}", minutes=minutes))
    assert response.status_code == 409
    assert response.json()["detail"] == (
        f"Dinghy is taken from {DAY}T10:00+02:00 to {DAY}T11:00+02:00. Choose another time or room."
    )


async def test_the_longest_booking_holds_its_last_minute(ada):
    await book(ada, f"{DAY}T00:00", minutes=720)
    assert (await ada.post("/bookings", json=meeting(f"{DAY}T11:59"))).status_code == 409


async def test_callers_who_race_for_a_slot_get_one_booking(ada, bob):
    racing = [http.post("/bookings", json=meeting()) for http in [ada, bob] * 6]
    statuses = sorted(response.status_code for response in await asyncio.gather(*racing))
    assert statuses == [201] + [409] * 11


async def test_moves_and_a_booking_that_race_for_a_slot_have_one_winner(ada, bob):
    mine = [await book(ada, room_id=room_id) for room_id in range(1, 8)]
    racing = [move(ada, booking, "15:00", room_id=2) for booking in mine]
    racing.append(bob.post("/bookings", json=meeting(f"{DAY}T15:00", room_id=2)))
    statuses = sorted(response.status_code for response in await asyncio.gather(*racing))
    assert statuses[0] in (200, 201)
    assert statuses[1:] == [409] * 7


async def test_moves_that_cross_between_two_rooms_both_succeed(ada, bob):
    hers, his = await book(ada), await book(bob, room_id=2)
    for hour in range(11, 17):
        here = hour % 2
        responses = await asyncio.gather(
            move(ada, hers, f"{hour}:00", room_id=1 + here),
            move(bob, his, f"{hour}:00", room_id=2 - here),
        )
        assert [response.status_code for response in responses] == [200, 200]


async def test_a_move_that_races_a_cancellation_leaves_nothing(ada):
    for _ in range(5):
        booking = await book(ada)
        moved, cancelled = await asyncio.gather(
            move(ada, booking, "15:00"), ada.delete(f"/bookings/{booking['id']}")
        )
        assert moved.status_code in (200, 404)
        assert cancelled.status_code == 204
    assert (await ada.get("/bookings")).json()["items"] == []


async def test_a_move_keeps_its_length_and_may_overlap_its_old_place(ada):
    moved = (await move(ada, await book(ada, minutes=90), "10:30")).json()
    assert (moved["start"], moved["end"]) == (f"{DAY}T10:30:00+02:00", f"{DAY}T12:00:00+02:00")


async def test_a_refused_move_changes_nothing(ada, bob):
    booking = await book(ada)
    await book(bob, room_id=2)
    assert (await move(ada, booking, "10:30", room_id=2)).status_code == 409
    assert (await ada.get(f"/bookings/{booking['id']}")).json() == booking


async def test_nobody_can_read_or_change_the_booking_of_another(ada, bob):
    booking = await book(ada)
    path = f"/bookings/{booking['id']}"
    for response in await bob.get(path), await move(bob, booking, "15:00"), await bob.delete(path):
        assert response.status_code == 404
    assert (await bob.get("/bookings")).json()["items"] == []
    assert (await ada.get(path)).json() == booking


async def test_changes_need_the_write_scope(site, ada):
    booking = await book(ada)
    async with site.rest("ada", READ) as reader:
        assert (await reader.get(f"/bookings/{booking['id']}")).status_code == 200
        for response in [
            await reader.post("/bookings", json=meeting()),
            await move(reader, booking, "15:00"),
            await reader.delete(f"/bookings/{booking['id']}"),
        ]:
            assert response.status_code == 403
            assert "bookings:write" in response.headers["www-authenticate"]


async def test_a_commit_that_fails_is_never_answered_with_success(ada):
    def fail(session):
        raise OSError("The disk is full")

    event.listen(Session, "before_commit", fail)
    try:
        assert (await ada.post("/bookings", json=meeting())).status_code == 500
    finally:
        event.remove(Session, "before_commit", fail)
    assert (await ada.get("/bookings")).json()["items"] == []


async def test_my_bookings_come_soonest_first_a_page_at_a_time(ada):
    for hour in 14, 10, 12:
        await book(ada, f"{DAY}T{hour}:00")
    first = (await ada.get("/bookings", params={"limit": 2, "time_zone": "UTC"})).json()
    assert [each["start"] for each in first["items"]] == [f"{DAY}T08:00:00Z", f"{DAY}T10:00:00Z"]
    last = (await ada.get("/bookings", params={"offset": first["next_offset"]})).json()
    assert [each["start"] for each in last["items"]] == [f"{DAY}T14:00:00+02:00"]
    assert last["next_offset"] is None


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"start": "2020-01-01T10:00"}, 400, "has passed"),
        ({"start": "2099-02-30T10:00"}, 400, "not a date"),
        ({"start": "9999-12-31T23:59"}, 400, "year"),
        ({"start": DAY}, 400, "start"),
        ({"minutes": 721}, 400, "720"),
        ({"time_zone": "Europe"}, 400, "IANA"),
        ({"title": "a\x00b"}, 400, "title"),
        ({"room_id": 2**63}, 400, "room_id"),
        ({"room_id": 99}, 404, "no room 99"),
        ({"owner": "bob"}, 400, "owner"),
    ],
)
async def test_a_bad_request_says_what_is_wrong(ada, changes, status, words):
    response = await ada.post("/bookings", json=meeting(**changes))
    assert response.status_code == status
    assert words in response.text
