"""From what a clock shows to a moment in time.

Moments are kept and compared in UTC: Python adds to and compares local times by the clock's face,
which is wrong on the two days a year when the clocks change.
"""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from litestar.exceptions import ValidationException

YEARS = range(2000, 3000)

_zone_names = cache(available_timezones)


class Span(NamedTuple):
    """From `start` up to, but without, `end`: two spans that touch do not overlap."""

    start: datetime
    end: datetime


def zone_named(name: str) -> ZoneInfo:
    if name not in _zone_names():
        raise ValidationException(
            f"There is no time zone {name!r:.80}. Give an IANA name, such as Europe/Paris."
        )
    return ZoneInfo(name)


def slot(start: str, minutes: int, zone: ZoneInfo) -> Span:
    """The `minutes` that really pass after the clocks of `zone` show `start`."""
    begins = _moment(start, zone)
    return Span(begins, begins + timedelta(minutes=minutes))


def whole_day(day: date | None, zone: ZoneInfo) -> Span:
    """A calendar day, by default today. It can last 23 or 25 hours."""
    day = day or datetime.now(zone).date()
    _check_year(day)
    start, end = (datetime.combine(day + timedelta(days), time.min, zone) for days in (0, 1))
    return Span(start.astimezone(UTC), end.astimezone(UTC))


def local(moment: datetime, zone: ZoneInfo) -> str:
    """A moment as a message gives it, and as `slot` reads it."""
    return moment.astimezone(zone).isoformat(timespec="minutes")


def _moment(text: str, zone: ZoneInfo) -> datetime:
    try:
        given = datetime.fromisoformat(text)
    except ValueError as error:
        raise ValidationException(f"{text} is not a date and time: {error}.") from None
    _check_year(given)
    face = given.replace(tzinfo=None)
    guesses = {face.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    moments = sorted(each for each in guesses if each.astimezone(zone).replace(tzinfo=None) == face)
    if not moments:
        raise ValidationException(f"{text} does not exist in {zone}: the clocks skip it.")
    choices = " or ".join(local(each, zone) for each in moments)
    if given.tzinfo is None:
        if len(moments) > 1:
            raise ValidationException(f"{text} occurs twice in {zone}. Give {choices}.")
        return moments[0]
    # An offset of the wrong season is a common slip, which would book the wrong hour.
    if given not in moments:
        raise ValidationException(
            f"{text} has the wrong offset for {zone}. Give {choices} for that time on the clock, "
            f"or {local(given, zone)} for that moment."
        )
    return given.astimezone(UTC)


def _check_year(day: date) -> None:
    if day.year not in YEARS:
        raise ValidationException(f"Give a year from {YEARS[0]} to {YEARS[-1]}.")
