"""Arguments that several routes and tools share, with their limits and descriptions.

Bodies and classes take msgspec's `Meta`; paths and queries take Litestar's own parameters.
"""

from datetime import date
from typing import Annotated

from litestar.params import PathParameter, QueryParameter
from msgspec import Meta

from bookings.booking.models import MAX_MINUTES, MIN_MINUTES

MAX_INTEGER = 2**31 - 1  # PostgreSQL's

# Not a `datetime`, whose schema would tell a model to work out the offset by itself.
_START = Meta(
    pattern=r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:00(\.0+)?)?(Z|[+-]\d\d:\d\d)?$",
    description="The local date and time, such as 2030-05-14T09:30. It needs no offset.",
)
_MINUTES = Meta(ge=MIN_MINUTES, le=MAX_MINUTES, description="How long it lasts, in minutes.")
_TIME_ZONE = Meta(description="The user's IANA time zone, such as Europe/Paris.")

Id = Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
Start = Annotated[str, _START]
Minutes = Annotated[int, _MINUTES]
TimeZone = Annotated[str, _TIME_ZONE]
Title = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=200,
        pattern=r"^[^\x00]*$",  # PostgreSQL cannot store that character
        description="What the meeting is for. Only its owner sees this.",
    ),
]

IdInPath = Annotated[int, PathParameter(ge=1, le=MAX_INTEGER)]
StartInQuery = Annotated[
    str, QueryParameter(pattern=_START.pattern, description=_START.description)
]
MinutesInQuery = Annotated[
    int, QueryParameter(ge=MIN_MINUTES, le=MAX_MINUTES, description=_MINUTES.description)
]
TimeZoneInQuery = Annotated[str, QueryParameter(description=_TIME_ZONE.description)]
ShownIn = Annotated[
    str | None,
    QueryParameter(description="The user's IANA time zone. By default, the building's."),
]
Day = Annotated[date | None, QueryParameter(description="Such as 2030-05-14. By default, today.")]
Seats = Annotated[int, QueryParameter(ge=1, le=MAX_INTEGER, description="The fewest seats.")]
InBuilding = Annotated[
    int | None, QueryParameter(ge=1, le=MAX_INTEGER, description="Only in this building.")
]
