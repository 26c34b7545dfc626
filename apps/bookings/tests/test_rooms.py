import pytest

from apps.bookings.tests.running import DAY, PARIS, meeting


async def free(http, start, **changes):
    query = {"start": f"{DAY}T{start}", "minutes": 60, "time_zone": PARIS} | changes
    response = await http.get("/rooms/free", params=query)
    return [room["name"] for room in response.json()["items"]]


async def test_a_search_gives_the_smallest_rooms_that_fit(ada):
    assert await free(ada, "10:00", seats=7) == ["Ketch", "Schooner", "Ferry"]
    assert await free(ada, "10:00", seats=7, building_id=2) == ["Ferry"]
    assert await free(ada, "10:00", limit=1) == ["Dinghy"]


async def test_a_room_is_free_up_to_the_minute_of_a_booking_in_any_time_zone(ada):
    await ada.post("/bookings", json=meeting())
    for start, is_free in {"09:00": True, "09:01": False, "10:59": False, "11:00": True}.items():
        assert ("Dinghy" in await free(ada, start)) == is_free
    assert "Dinghy" not in await free(ada, "04:00", time_zone="America/New_York")


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/rooms/1", 200),
        ("/rooms/99", 404),
        ("/rooms?building_id=99", 404),
        (f"/rooms/free?building_id=99&start={DAY}T10:00&minutes=60&time_zone=UTC", 404),
        (f"/rooms/{2**63}", 400),
        (f"/rooms?building_id={2**63}", 400),
        ("/rooms?limit=101", 400),
        ("/rooms?offset=-1", 400),
    ],
)
async def test_numbers_out_of_range_are_refused(ada, path, status):
    assert (await ada.get(path)).status_code == status
