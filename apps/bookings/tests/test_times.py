from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from litestar.exceptions import ValidationException

from apps.bookings.tests.running import AUTUMN, PARIS, SPRING
from bookings.times import local, slot, whole_day, zone_named

paris = ZoneInfo(PARIS)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (f"{SPRING}T01:30", f"{SPRING}T03:30+02:00"),
        (f"{AUTUMN}T02:30+02:00", f"{AUTUMN}T02:30+01:00"),
        (f"{AUTUMN}T02:30+01:00", f"{AUTUMN}T03:30+01:00"),
        (f"{AUTUMN} 09:00:00", f"{AUTUMN}T10:00+01:00"),
    ],
)
def test_an_hour_lasts_an_hour_when_the_clocks_change(start, end):
    assert local(slot(start, 60, paris).end, paris) == end


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (f"{SPRING}T02:30", "does not exist in Europe/Paris"),
        (
            f"{AUTUMN}T02:30",
            f"twice in Europe/Paris. Give {AUTUMN}T02:30+02:00 or {AUTUMN}T02:30+01",
        ),
        (f"{SPRING}T09:00+01:00", f"wrong offset for Europe/Paris. Give {SPRING}T09:00+02:00 "),
        (f"{SPRING}T09:00Z", f"on the clock, or {SPRING}T11:00+02:00 for that moment."),
    ],
)
def test_a_time_that_names_no_single_moment_is_refused(start, words):
    with pytest.raises(ValidationException) as refusal:
        slot(start, 60, paris)
    assert words in refusal.value.detail


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        (PARIS, SPRING, 23),
        (PARIS, AUTUMN, 25),
        ("America/Havana", "2024-03-10", 23),  # which had no midnight
        ("America/Havana", "2024-11-03", 25),  # which had two
        ("Australia/Lord_Howe", "2024-10-06", 23.5),
    ],
)
def test_a_day_runs_from_its_first_moment_to_the_next_days(zone, day, hours):
    span = whole_day(date.fromisoformat(day), ZoneInfo(zone))
    assert span.end - span.start == timedelta(hours=hours)


@pytest.mark.parametrize("name", ["", "Paris", "Europe", "../../etc/passwd", "zone.tab", "a\x00"])
def test_only_a_real_time_zone_is_taken(name):
    with pytest.raises(ValidationException, match="IANA"):
        zone_named(name)


@given(st.integers(0, 50 * 365 * 24 * 4), st.timezones())
def test_any_moment_that_is_shown_reads_back_as_itself(quarters, zone):
    moment = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=15 * quarters)
    assert slot(local(moment, zone), 5, zone).start == moment
