"""Long lists, a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from litestar.params import QueryParameter
from msgspec import Struct
from sqlalchemy import Select
from sqlalchemy.ext.asyncio import AsyncSession

from bookings.fields import MAX_INTEGER

MAX_LIMIT = 100

Row = TypeVar("Row")
Item = TypeVar("Item")


class Page(Struct, Generic[Item]):
    items: list[Item]
    next_offset: int | None


@dataclass
class Paging:
    """A dependency. Its two parameters become arguments of each route that takes it."""

    limit: Annotated[
        int, QueryParameter(ge=1, le=MAX_LIMIT, description="The most results to return.")
    ] = 20
    offset: Annotated[
        int, QueryParameter(ge=0, le=MAX_INTEGER, description="The last page's next_offset.")
    ] = 0

    async def fetch(
        self, session: AsyncSession, query: Select[Row], show: Callable[[Row], Item]
    ) -> Page[Item]:
        rows = (await session.scalars(query.offset(self.offset).limit(self.limit + 1))).all()
        next_offset = self.offset + self.limit if len(rows) > self.limit else None
        return Page([show(row) for row in rows[: self.limit]], next_offset)
